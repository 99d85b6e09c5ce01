#include "ops/parallel.hpp"

#include <ATen/Parallel.h>

#include "base/pixel_memory.hpp"

namespace velours {

void in_parallel(int count, const std::function<void(int, int)>& work) {
  at::parallel_for(0, count, 1,
                   [&](std::int64_t begin, std::int64_t end) { work(static_cast<int>(begin), static_cast<int>(end)); });
}

int thread_count() { return at::in_parallel_region() ? 1 : at::get_num_threads(); }

std::size_t photos_at_once() {
  const auto threads = static_cast<std::size_t>(thread_count());
  return threads <= most_photos_at_once ? threads : 1;
}

}  // namespace velours
