#include "report/picture.hpp"

#include <fmt/format.h>
#include <yaml-cpp/binary.h>

#include <array>
#include <cmath>

#include "core/names.hpp"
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

std::string colour_of(const std::string& class_name, std::span<const std::string> classes) {
  constexpr std::array palette{"#e69f00", "#3d9be9", "#12a579", "#d6409f", "#e5522d",
                               "#8e6be0", "#b8b200", "#00b5c2", "#a8683a", "#f08fb0"};
  const std::size_t index = index_of(classes, class_name);
  if (index == classes.size()) return "#ffffff";
  return index < palette.size() ? palette[index] : "#6b7785";
}

Html as_svg(const Picture& picture, std::span<const std::string> classes) {
  constexpr std::size_t most_labels = 25;
  Html shapes;
  Html labels;
  for (const auto& [class_name, score, path, label] : picture.outlines) {
    shapes += html(R"(<path fill="{0}" stroke="{0}" vector-effect="non-scaling-stroke" d="{1}">)"
                   "<title>{2}, score {3:.2f}</title></path>\n",
                   colour_of(class_name, classes), path, class_name, score);
    if (picture.outlines.size() <= most_labels) {
      labels += html(R"(<text x="{:.0f}" y="{:.0f}">{}</text>)", label.x, label.y, class_name);
    }
  }
  const auto* jpeg = reinterpret_cast<const unsigned char*>(picture.jpeg.data());
  return html(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}"
 role="img" aria-label="{2}">
<image width="{0}" height="{1}" href="data:image/jpeg;base64,{3}"/>
<g fill-opacity="0.15" fill-rule="evenodd" stroke-width="2.5" stroke-linejoin="round">{4}</g>
<g font-family="system-ui, sans-serif" font-size="{6:.1f}" font-weight="600" text-anchor="middle" fill="#fff"
 dominant-baseline="middle" stroke="#1c2630" stroke-width="0.22em" stroke-linejoin="round" paint-order="stroke"
 pointer-events="none">{5}</g>
</svg>)",
              picture.size.width, picture.size.height, picture.name, YAML::EncodeBase64(jpeg, picture.jpeg.size()),
              shapes, labels, picture.size.width / 44.0);
}

}  // namespace velours::report
