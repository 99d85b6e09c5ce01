// COCO's plain RLE.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "mask/flips.hpp"
#include "mask/run_ends.hpp"
#include "mask/sizes.hpp"
#include "velours/coco_mask.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

/// The column-major offsets at which each column's mask starts or stops, in order.
std::vector<std::uint32_t> flip_offsets(const Mask& mask) {
  const auto runs = mask.runs();
  std::vector<Run> changes;
  changes.reserve(2 * runs.size());
  mask::for_each_joint(runs, [&](std::int32_t y, mask::RunEnd from, mask::RunEnd to) {
    const Run change{y, mask::x_of(runs, from), mask::x_of(runs, to)};
    if (change.x0 < change.x1) changes.push_back(change);
  });

  // A counting sort by column: one sum turns steps into the flips per column, and another into each column's start.
  const Rect bounds = mask.bounds();
  std::vector<std::ptrdiff_t> cursors(bounds.width() + 2);
  for (const Run& change : changes) {
    ++cursors[change.x0 - bounds.x0 + 1];
    --cursors[change.x1 - bounds.x0 + 1];
  }
  std::partial_sum(cursors.begin(), cursors.end(), cursors.begin());
  std::partial_sum(cursors.begin(), cursors.end(), cursors.begin());

  const std::int64_t height = mask.size().height;
  std::vector<std::uint32_t> offsets(cursors.back());
  for (const Run& change : changes) {
    for (std::int32_t x = change.x0; x < change.x1; ++x) {
      offsets[cursors[x - bounds.x0]++] = static_cast<std::uint32_t>(x * height + change.y);
    }
  }
  return offsets;
}

}  // namespace

std::vector<std::uint32_t> to_coco_counts(const Mask& mask) {
  const Size size = mask.size();
  if (size.area() > std::numeric_limits<std::uint32_t>::max()) {
    throw Error(fmt::format("a {}x{} mask has too many pixels for COCO's 32-bit counts", size.width, size.height));
  }
  const std::vector<std::uint32_t> offsets = flip_offsets(mask);
  std::vector<std::uint32_t> counts;
  counts.reserve(offsets.size() + 1);
  std::uint32_t position = 0;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (i + 1 < offsets.size() && offsets[i] == offsets[i + 1]) {
      ++i;  // The object leaves one column at the bottom and goes on at the top of the next.
    } else {
      counts.push_back(offsets[i] - std::exchange(position, offsets[i]));
    }
  }
  if (position < size.area() || counts.empty()) counts.push_back(static_cast<std::uint32_t>(size.area()) - position);
  return counts;
}

Mask from_coco_counts(Size size, std::span<const std::uint32_t> counts) {
  mask::require_valid_size(size);
  const auto total = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
  if (std::cmp_not_equal(total, size.area())) {
    throw Error(fmt::format("the RLE counts add up to {} pixels, but a photo {} wide and {} high has {}", total,
                            size.width, size.height, size.area()));
  }

  std::vector<mask::Flip> flips;
  flips.reserve(counts.size());
  std::int64_t position = 0;
  for (std::size_t i = 0; i + 1 < counts.size(); i += 2) {
    position += counts[i];
    const std::int64_t stop = position + counts[i + 1];
    while (position < stop) {
      const auto x = static_cast<std::int32_t>(position / size.height);
      const auto y = static_cast<std::int32_t>(position % size.height);
      const auto length = static_cast<std::int32_t>(std::min<std::int64_t>(stop - position, size.height - y));
      flips.push_back({x, y});
      flips.push_back({x, y + length});
      position += length;
    }
  }
  std::vector<Run> runs;
  mask::append_runs_of_flips(flips, runs);
  return Mask::from_runs(size, std::move(runs));
}

}  // namespace velours
