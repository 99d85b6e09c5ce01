// A mask's outline, found by comparing each row with the one above it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "velours/mask.hpp"

namespace velours::mask {

/// A vertical pixel edge of the outline: 2 * i is the left end of run i, and 2 * i + 1 its right end.
using RunEnd = std::size_t;

inline bool is_left(RunEnd end) { return end % 2 == 0; }

inline std::int32_t x_of(std::span<const Run> runs, RunEnd end) {
  return is_left(end) ? runs[end / 2].x0 : runs[end / 2].x1;
}

/// Calls `visit(y, from, to)` for each two run ends that the outline joins along the line between rows y - 1 and y,
/// top to bottom and left to right. Those rows differ exactly in the columns x_of(from) <= x < x_of(to).
template <typename Visit>
void for_each_joint(std::span<const Run> runs, Visit visit) {
  // Right ends go first, which keeps apart pixels that share only a corner.
  const auto place = [&](RunEnd end) { return 2 * x_of(runs, end) + (is_left(end) ? 1 : 0); };

  // The row above has the ends from `above` to `split`, and the row below those from `split` to `stop`.
  const auto join_rows = [&](std::int32_t y, RunEnd above, RunEnd split, RunEnd stop) {
    RunEnd below = split;
    const auto take_leftmost = [&] {
      return below == stop || (above < split && place(above) <= place(below)) ? above++ : below++;
    };
    for (std::size_t joints = (stop - above) / 2; joints > 0; --joints) {
      const RunEnd from = take_leftmost();
      visit(y, from, take_leftmost());
    }
  };

  RunEnd above = 0;
  for (RunEnd row = 0; row < 2 * runs.size();) {
    const std::int32_t y = runs[row / 2].y;
    RunEnd next_row = row + 2;
    while (next_row < 2 * runs.size() && runs[next_row / 2].y == y) next_row += 2;
    join_rows(y, above, row, next_row);
    above = row;
    if (next_row == 2 * runs.size() || runs[next_row / 2].y > y + 1) {
      join_rows(y + 1, row, next_row, next_row);
      above = next_row;
    }
    row = next_row;
  }
}

}  // namespace velours::mask
