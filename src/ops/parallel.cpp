#include "ops/parallel.hpp"

#include <ATen/Parallel.h>

namespace velours {

void in_parallel(int count, const std::function<void(int, int)>& work) {
  at::parallel_for(0, count, 1,
                   [&](std::int64_t begin, std::int64_t end) { work(static_cast<int>(begin), static_cast<int>(end)); });
}

}  // namespace velours
