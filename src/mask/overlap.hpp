// Finding the pixels that two masks share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "velours/mask.hpp"

namespace velours::mask {

inline Rect common_part(Rect a, Rect b) {
  return {std::max(a.x0, b.x0), std::max(a.y0, b.y0), std::min(a.x1, b.x1), std::min(a.y1, b.y1)};
}

/// The sorted runs that lie in the rows of `window`.
inline std::span<const Run> in_rows(std::span<const Run> runs, Rect window) {
  const auto first = std::ranges::lower_bound(runs, window.y0, {}, &Run::y);
  return {first, std::ranges::lower_bound(first, runs.end(), window.y1, {}, &Run::y)};
}

/// Calls `visit(run)` for each run of the intersection, in order.
template <typename Visit>
void for_each_shared_run(std::span<const Run> a, std::span<const Run> b, Visit visit) {
  auto i = a.begin();
  auto j = b.begin();
  while (i != a.end() && j != b.end()) {
    if (i->y < j->y) {
      ++i;
    } else if (j->y < i->y) {
      ++j;
    } else {
      const Run shared{i->y, std::max(i->x0, j->x0), std::min(i->x1, j->x1)};
      if (shared.x0 < shared.x1) visit(shared);
      if (i->x1 < j->x1) {
        ++i;
      } else {
        ++j;
      }
    }
  }
}

inline double iou_of(std::int64_t overlap, std::int64_t area_a, std::int64_t area_b) {
  return overlap == 0 ? 0 : static_cast<double>(overlap) / static_cast<double>(area_a + area_b - overlap);
}

/// A mask laid out to be compared with many others. Real shapes have one run in most rows, so each row's first run
/// goes into arrays indexed by row, which two masks compare without a branch and several rows at a time.
class RowProfile {
 public:
  explicit RowProfile(const Mask& mask);

  [[nodiscard]] std::int64_t area() const { return area_; }
  [[nodiscard]] Rect bounds() const { return bounds_; }
  [[nodiscard]] std::int64_t overlap_area(const RowProfile& other) const;

 private:
  [[nodiscard]] std::int64_t overlap_of_first_runs(const RowProfile& other, Rect window) const;
  [[nodiscard]] std::int64_t overlap_of_first_runs(std::span<const Run> runs) const;

  std::int64_t area_;
  Rect bounds_;
  std::vector<std::int32_t> first_x0_;
  std::vector<std::int32_t> first_x1_;
  std::vector<Run> later_runs_;
};

}  // namespace velours::mask
