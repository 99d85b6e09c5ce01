#if defined(__x86_64__)

#include "conv/direct.hpp"
#include "conv/winograd.hpp"

namespace velours::conv {
namespace {

template <class Isa>
VELOURS_INLINE void work(const Share& share) {
  if (share.in_tiles) {
    Winograd<Isa>(share).run();
  } else {
    convolve_directly<Isa>(share);
  }
}

}  // namespace

[[gnu::target("avx2,fma")]] void work_with_avx2(const Share& share) { work<Avx2>(share); }

[[gnu::target("avx512f")]] void work_with_avx512(const Share& share) { work<Avx512>(share); }

}  // namespace velours::conv

#endif
