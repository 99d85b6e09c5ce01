#include "types/label_files/annotation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/limits.hpp"
#include "velours/coco_mask.hpp"
#include "velours/error.hpp"

namespace velours::labels {
namespace {

Polygon turned(Polygon polygon, Point centre, double degrees) {
  const double cos = std::cos(degrees * std::numbers::pi / 180);
  const double sin = std::sin(degrees * std::numbers::pi / 180);
  for (Point& point : polygon) {
    const Point from{point.x - centre.x, point.y - centre.y};
    point = {centre.x + from.x * cos - from.y * sin, centre.y + from.x * sin + from.y * cos};
  }
  return polygon;
}

Polygon polygon_of(Corners corners) {
  const auto [a, b] = corners;
  return {a, {b.x, a.y}, b, {a.x, b.y}};
}

Box box_of(Corners corners, Point scale) {
  const auto edge = [](double value) {
    return static_cast<float>(std::clamp<double>(value, -max_photo_side, max_photo_side));
  };
  const auto [left, right] = std::minmax({corners.first.x * scale.x, corners.second.x * scale.x});
  const auto [top, bottom] = std::minmax({corners.first.y * scale.y, corners.second.y * scale.y});
  return {edge(left), edge(top), edge(right), edge(bottom)};
}

}  // namespace

void Annotation::set_rectangle(Corners corners, double angle) {
  if (std::fmod(angle, 180) == 0) {
    box = corners;
    return;
  }
  const Point centre{(corners.first.x + corners.second.x) / 2, (corners.first.y + corners.second.y) / 2};
  polygons = {turned(polygon_of(corners), centre, angle)};
  box.reset();
}

void Annotation::add_ellipse(Point centre, Point radii, double angle) {
  constexpr int corners = 128;  // they stay within a third of a pixel up to a radius of 1,000
  Polygon polygon;
  for (int corner = 0; corner < corners; ++corner) {
    const double round = 2 * std::numbers::pi * corner / corners;
    polygon.push_back({centre.x + radii.x * std::cos(round), centre.y + radii.y * std::sin(round)});
  }
  polygons.push_back(turned(std::move(polygon), centre, angle));
}

void Annotation::join(Annotation other) {
  // A box beside an outline is that outline's box, and adds nothing.
  if (other.is_box_only() && !is_box_only()) return;
  if (other.is_box_only() && box && other.box) {
    const auto [left, right] = std::minmax({box->first.x, box->second.x, other.box->first.x, other.box->second.x});
    const auto [top, bottom] = std::minmax({box->first.y, box->second.y, other.box->first.y, other.box->second.y});
    box = {{left, top}, {right, bottom}};
    return;
  }
  box.reset();
  std::ranges::move(other.polygons, std::back_inserter(polygons));
  if (other.painted) painted = painted ? unite(*painted, *other.painted) : *other.painted;
}

Instance Annotation::in_photo(Size size) const {
  const Point scale = in_fractions ? Point{1.0 * size.width, 1.0 * size.height} : Point{1, 1};
  Instance instance{
      .class_name = class_name, .score = score, .box = box_of(box.value_or(Corners()), scale), .crowd = crowd};
  if (is_box_only()) {
    const auto nearest_edge = [](float edge) { return static_cast<int>(std::lround(edge)); };
    const auto [x0, y0, x1, y1] = instance.box;
    instance.mask = Mask::from_rect(size, {nearest_edge(x0), nearest_edge(y0), nearest_edge(x1), nearest_edge(y1)});
    return instance;
  }
  if (painted && painted->size() != size) {
    throw Error(fmt::format("its mask is {}×{}, but its image is {}×{}", painted->size().width, painted->size().height,
                            size.width, size.height));
  }
  std::vector<Polygon> in_pixels = polygons;
  for (Polygon& polygon : in_pixels) {
    for (Point& point : polygon) point = {point.x * scale.x, point.y * scale.y};
  }
  instance.mask = painted && polygons.empty() ? *painted : from_coco_polygons(size, in_pixels);
  if (painted && !polygons.empty()) instance.mask = unite(instance.mask, *painted);
  if (!box) instance.box = Box::of(instance.mask.bounds());
  return instance;
}

std::vector<Run> runs_along_rows(std::span<const std::uint32_t> lengths, Rect area) {
  const std::int64_t width = area.width();
  std::vector<Run> runs;
  std::int64_t start = 0;
  for (bool is_object = false; const std::uint32_t length : lengths) {
    const std::int64_t end = start + length;
    for (; is_object && start < end; start += runs.back().x1 - runs.back().x0) {
      runs.push_back({static_cast<int>(area.y0 + start / width), static_cast<int>(area.x0 + start % width),
                      static_cast<int>(area.x0 + std::min(width, start % width + end - start))});
    }
    start = end;
    is_object = !is_object;
  }
  return runs;
}

Instances turned_upright(Instances stored, int orientation) {
  const Size size{stored.photo_size.height, stored.photo_size.width};
  // After the transposition.
  const bool flips_x = orientation == 6 || orientation == 7;
  const bool flips_y = orientation == 7 || orientation == 8;
  const Box whole = Box::of(Rect::of(size));
  for (Instance& instance : stored.items) {
    // COCO's counts run down the columns, which are the rows of the transposed mask.
    std::vector<Run> runs = runs_along_rows(to_coco_counts(instance.mask), Rect::of(size));
    for (Run& run : runs) {
      if (flips_x) run = {run.y, size.width - run.x1, size.width - run.x0};
      if (flips_y) run.y = size.height - 1 - run.y;
    }
    instance.mask = Mask::from_runs(size, std::move(runs));
    Box& box = instance.box;
    box = {box.y0, box.x0, box.y1, box.x1};
    if (flips_x) box = {whole.x1 - box.x1, box.y0, whole.x1 - box.x0, box.y1};
    if (flips_y) box = {box.x0, whole.y1 - box.y1, box.x1, whole.y1 - box.y0};
  }
  stored.photo_size = size;
  return stored;
}

}  // namespace velours::labels
