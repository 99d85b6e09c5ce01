// Filling polygons with pycocotools' pixels. It snaps corners to a grid five times finer than the photo, draws each
// edge there, and flips a column wherever an edge passes its centre. We solve for those places instead of drawing,
// so an edge costs the photo columns that it spans, however long it is.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "mask/flips.hpp"
#include "mask/sizes.hpp"
#include "velours/coco_mask.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

constexpr int fineness = 5;
constexpr int half_pixel = fineness / 2;
constexpr double max_coordinate = 1e7;

struct FinePoint {
  int x;
  int y;
};

/// pycocotools' rounding, which is one too high for negative values.
int snap(double value) { return static_cast<int>(std::trunc(value + 0.5)); }

FinePoint to_fine(Point point) {
  const bool in_reach = std::abs(point.x) <= max_coordinate && std::abs(point.y) <= max_coordinate;  // NaN is not.
  if (!in_reach) {
    throw Error(fmt::format("the polygon point ({}, {}) must be finite and within {:.0f} pixels of the origin", point.x,
                            point.y, max_coordinate));
  }
  return {snap(fineness * point.x), snap(fineness * point.y)};
}

/// The first pixel whose centre is at or past a fine coordinate.
int first_pixel_from(int fine, int pixels) { return std::clamp((fine + half_pixel) / fineness, 0, pixels); }

/// An edge on the fine grid, drawn in unit steps along its longer axis from the lower end of that axis.
class FineEdge {
 public:
  FineEdge(FinePoint a, FinePoint b) : steep_(std::abs(b.y - a.y) > std::abs(b.x - a.x)) {
    if (steep_ ? a.y > b.y : a.x > b.x) std::swap(a, b);
    start_ = a;
    slope_ = steep_ ? static_cast<double>(b.x - a.x) / (b.y - a.y) : static_cast<double>(b.y - a.y) / (b.x - a.x);
  }

  /// The upper fine row of the step between fine columns `x` and `x + 1`, both of which the edge must reach.
  [[nodiscard]] int row_of_step(int x) const {
    if (!steep_) return std::min(drawn(start_.y, x - start_.x), drawn(start_.y, x + 1 - start_.x));
    const auto has_crossed = [&](int step) { return (drawn(start_.x, step) > x) == (slope_ > 0); };
    // The division comes within a step or so; only the drawing's own rounding is exact.
    int step = static_cast<int>((x + 0.5 - start_.x) / slope_);
    while (has_crossed(step)) --step;
    while (!has_crossed(step + 1)) ++step;
    return start_.y + step;
  }

 private:
  [[nodiscard]] int drawn(int from, int step) const { return snap(from + slope_ * step); }

  bool steep_;
  FinePoint start_{};
  double slope_;
};

void append_flips(FinePoint a, FinePoint b, Size size, std::vector<mask::Flip>& flips) {
  const int begin = first_pixel_from(std::min(a.x, b.x), size.width);
  const int end = first_pixel_from(std::max(a.x, b.x), size.width);
  if (begin == end) return;
  const FineEdge edge(a, b);
  for (int x = begin; x < end; ++x) {
    flips.push_back({x, first_pixel_from(edge.row_of_step(fineness * x + half_pixel), size.height)});
  }
}

}  // namespace

Mask from_coco_polygons(Size size, std::span<const Polygon> polygons) {
  mask::require_valid_size(size);
  std::vector<Run> runs;
  std::vector<mask::Flip> flips;
  std::size_t work = 0;  // the flips and rows of the polygons so far
  for (const Polygon& polygon : polygons) {
    if (polygon.empty()) continue;
    flips.clear();
    FinePoint previous = to_fine(polygon.back());
    for (const Point& point : polygon) {
      const FinePoint corner = to_fine(point);
      append_flips(previous, corner, size, flips);
      mask::require_within_limit(work + flips.size());
      previous = corner;
    }
    if (flips.empty()) continue;
    const auto [highest, lowest] = std::ranges::minmax(flips, {}, &mask::Flip::y);
    work += flips.size() + (lowest.y - highest.y);
    mask::append_runs_of_flips(flips, runs);
  }
  return Mask::from_runs(size, std::move(runs));
}

}  // namespace velours
