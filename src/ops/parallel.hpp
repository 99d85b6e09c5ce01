#pragma once

#include <functional>

namespace velours {

/// Calls `work(begin, end)` over 0 to `count`, on LibTorch's threads.
void in_parallel(int count, const std::function<void(int, int)>& work);

/// How many threads `in_parallel` would use. Within its `work`, that is one.
int thread_count();

/// How many photos the CPU takes at once: one for each thread, or 1 if they are more than `most_photos_at_once`.
std::size_t photos_at_once();

}  // namespace velours
