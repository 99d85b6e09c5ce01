#if defined(__x86_64__)

#include "ops/conv/direct.hpp"
#include "ops/conv/winograd.hpp"

namespace velours::conv {
namespace {

template <class Isa>
VELOURS_INLINE void work(const Task& task) {
  if (task.in_tiles) {
    Winograd<Isa>(task).run();
  } else {
    convolve_directly<Isa>(task);
  }
}

}  // namespace

[[gnu::target("avx2,fma")]] void work_with_avx2(const Task& task) { work<Avx2>(task); }

[[gnu::target("avx512f")]] void work_with_avx512(const Task& task) { work<Avx512>(task); }

}  // namespace velours::conv

#endif
