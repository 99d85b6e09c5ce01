#include "report/picture.hpp"

#include <fmt/format.h>

#include <cmath>

#include "photo/encode.hpp"

namespace velours::report {
namespace {

constexpr int longest_side = 960;
constexpr int jpeg_quality = 80;

/// A ring has a corner at every pixel step. Most are too close together to be seen, unless the object is tiny.
std::string svg_path(const Mask& mask, double scale) {
  const double least_step = std::min(3.0, scale * std::sqrt(static_cast<double>(mask.area())) / 8);
  std::string path;
  for (const Polygon& ring : outlines(mask)) {
    Point last;
    for (const Point& corner : ring) {
      const Point point{corner.x * scale, corner.y * scale};
      const bool first = &corner == &ring.front();
      if (!first && std::hypot(point.x - last.x, point.y - last.y) < least_step) continue;
      path += fmt::format("{}{:.1f} {:.1f}", first ? 'M' : ' ', point.x, point.y);
      last = point;
    }
    path += 'Z';
  }
  return path;
}

/// The middle of the run halfway down the mask, which is on the object even if it is bent or hollow.
Point label_point(const Mask& mask, double scale) {
  const Run& run = mask.runs()[mask.runs().size() / 2];
  return {(run.x0 + run.x1) * scale / 2, run.y * scale};
}

}  // namespace

Picture draw_picture(const Photo& photo, const Instances& instances) {
  const Image small = photo::shrink_to_fit(photo.pixels(), longest_side);
  const double scale = static_cast<double>(small.size().width) / instances.photo_size.width;
  Picture picture{photo.name(), small.size(), photo::encode_jpeg(small, jpeg_quality), {}};
  for (const Instance& instance : instances.items) {
    if (instance.mask.empty()) continue;
    picture.outlines.push_back(
        {instance.class_name, instance.score, svg_path(instance.mask, scale), label_point(instance.mask, scale)});
  }
  return picture;
}

}  // namespace velours::report
