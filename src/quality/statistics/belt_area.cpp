#include "quality/statistics/belt_area.hpp"

#include <algorithm>
#include <utility>

#include "mask/overlap.hpp"

namespace velours {
namespace {

/// The area that passes through a mask while the belt travels by 1, in frames.
double swept_area(const Mask& mask, const belt::Pose& pose) {
  const auto across = [&](int x, int y) {
    const Point corner = belt::in_frame({static_cast<double>(x), static_cast<double>(y)}, mask.size());
    return cross(pose.direction, pose.perspective.to_belt(corner));
  };
  std::vector<std::pair<double, double>> lanes;
  lanes.reserve(mask.runs().size());
  for (const auto& [y, x0, x1] : mask.runs())
    lanes.emplace_back(std::minmax({across(x0, y), across(x1, y), across(x0, y + 1), across(x1, y + 1)}));
  std::ranges::sort(lanes);
  double width = 0;
  for (double reached = -HUGE_VAL; const auto& [from, to] : lanes) {
    width += std::max(to - std::max(from, reached), 0.0);
    reached = std::max(reached, to);
  }
  return width;
}

/// The pixels of a region that it leaves when it is moved.
Mask left_behind(const Mask& region, int right, int down) {
  const auto [width, height] = region.size();
  std::vector<Run> moved;
  for (const auto& [y, x0, x1] : region.runs()) {
    const Run run{y + down, std::max(x0 + right, 0), std::min(x1 + right, width)};
    if (run.y >= 0 && run.y < height && run.x0 < run.x1) moved.push_back(run);
  }
  return subtract(region, Mask::from_runs(region.size(), std::move(moved)));
}

/// A model's outline may stop a little short of an edge. The bands for that take in objects of all sizes alike, so they
/// bias no share.
std::array<Mask, 4> edges_of(const Mask& region) {
  const int across = region.bounds().width() / 50 + 1;
  const int down = region.bounds().height() / 50 + 1;
  return {left_behind(region, across, 0), left_behind(region, -across, 0), left_behind(region, 0, down),
          left_behind(region, 0, -down)};
}

}  // namespace

BeltArea::BeltArea(Mask region) : region_(std::move(region)), edges_(edges_of(region_)) {}

std::array<std::uint32_t, 2> BeltArea::cut_ends(const Mask& object) const {
  std::array<std::uint32_t, 2> ends{};
  // Straight edges need only the object's bounds, so its runs can stay on a GPU.
  const bool is_rectangle = region_.area() == region_.bounds().size().area();
  for (std::size_t i = 0; i < edges_.size(); ++i) {
    const bool is_cut = is_rectangle ? !mask::common_part(edges_[i].bounds(), object.bounds()).empty()
                                     : overlap_area(edges_[i], object) > 0;
    ends[i / 2] += is_cut ? 1 : 0;
  }
  return ends;
}

std::int64_t BeltArea::add(const std::vector<Mask>& ignored, const belt::Progress* progress) {
  const std::vector<Mask> before = std::exchange(latest_ignored_, ignored);
  std::int64_t free = region_.area();
  for (const Mask& mask : ignored) free -= overlap_area(region_, mask);
  if (progress == nullptr || progress->overlap != belt::Overlap::found) return free;

  // A rail narrows the belt, and a guard only hides it for a while. What travels along takes its part of it.
  Mask open = region_;
  for (const Mask& mask : ignored) {
    if (std::ranges::any_of(before, [&](const Mask& earlier) { return iou(mask, earlier) > 0.7; }))
      open = subtract(open, mask);
  }
  if (open.empty()) return 0;
  const Point step = progress->new_travel * progress->pose.direction;
  double frames = progress->new_travel * swept_area(open, progress->pose);
  // Whole frames whose sides do not run along the belt leave notches between their corners.
  if (open.area() == open.size().area())
    frames -= std::abs(step.x * step.y) + frames * std::abs(dot(step, progress->pose.perspective.tilt)) / 2;
  return std::llround(frames * static_cast<double>(open.size().area()) * static_cast<double>(free) /
                      static_cast<double>(open.area()));
}

double belt_width_in_pixels(Size photo, const Mask* region, const belt::Pose& pose) {
  const Point along{std::abs(pose.direction.x) * photo.width, std::abs(pose.direction.y) * photo.height};
  if (region != nullptr) return swept_area(*region, pose) * static_cast<double>(photo.area()) / length(along);
  return length(along) / std::max(along.x / photo.height, along.y / photo.width);
}

}  // namespace velours
