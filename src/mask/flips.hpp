// From COCO's view of a mask, which goes down the columns, to row runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "velours/mask.hpp"

namespace velours::mask {

/// Going down column x, the mask starts or stops at row y. Two flips in one place cancel.
struct Flip {
  std::int32_t x = 0;
  std::int32_t y = 0;
};

/// A few bytes of COCO can describe gigabytes of runs or flips. Throws Error if `count` of them are too many.
void require_within_limit(std::size_t count);

/// Appends, in order, the runs of the pixels with an odd number of flips at or above them. The flips may come in any
/// order, but each column must have an even number.
void append_runs_of_flips(std::span<const Flip> flips, std::vector<Run>& runs);

}  // namespace velours::mask
