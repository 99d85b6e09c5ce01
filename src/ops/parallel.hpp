#pragma once

#include <functional>

namespace velours {

/// Calls `work(begin, end)` over 0 to `count`, on LibTorch's threads.
void in_parallel(int count, const std::function<void(int, int)>& work);

}  // namespace velours
