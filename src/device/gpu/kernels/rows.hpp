// Finding a thread's row, and a row's runs.
#pragma once

#include <cstdint>

#include "mask/host_device.hpp"
#include "velours/mask.hpp"

namespace velours::gpu {

/// The first number below `count` that `is_past` holds for, or `count`. It must hold for all later ones too.
template <class IsPast>
VELOURS_HOST_DEVICE std::int64_t first_where(std::int64_t count, IsPast is_past) {
  std::int64_t low = 0;
  while (low < count) {
    const std::int64_t middle = low + (count - low) / 2;
    if (is_past(middle)) {
      count = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/// The threads from `first_thread` to the next band's take one item's rows, from `y0` down.
struct Band {
  std::int64_t first_thread = 0;
  int y0 = 0;
};

struct Row {
  std::int64_t item = 0;
  int y = 0;
};

/// One thread for each row of each item, whatever their heights.
struct Bands {
  const Band* bands = nullptr;
  std::int64_t count = 0;

  VELOURS_HOST_DEVICE Row operator[](std::int64_t thread) const {
    const std::int64_t item = first_where(count, [&](std::int64_t i) { return bands[i].first_thread > thread; }) - 1;
    return {item, bands[item].y0 + static_cast<int>(thread - bands[item].first_thread)};
  }
};

/// One mask's sorted runs.
struct MaskView {
  const Run* runs = nullptr;
  std::int64_t count = 0;

  /// The first run of row `y` that ends after `x`, or null.
  [[nodiscard]] VELOURS_HOST_DEVICE const Run* first_after(int y, int x) const {
    const std::int64_t index =
        first_where(count, [&](std::int64_t i) { return runs[i].y > y || (runs[i].y == y && runs[i].x1 > x); });
    return index < count && runs[index].y == y ? runs + index : nullptr;
  }

  /// The run to the right of `run`, or null.
  [[nodiscard]] VELOURS_HOST_DEVICE const Run* next(const Run* run) const {
    return run + 1 < runs + count && run[1].y == run->y ? run + 1 : nullptr;
  }
};

}  // namespace velours::gpu
