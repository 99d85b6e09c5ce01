#include "quality/report/picture.hpp"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "base/names.hpp"
#include "io/photo/encode.hpp"
#include "io/photo/shrink.hpp"
#include "quality/report/templates.hpp"

namespace velours::report {
namespace {

constexpr int longest_side = 960;
constexpr int jpeg_quality = 80;

/// The middle of the run halfway down the mask, which is on the object even if it is bent or hollow.
Point label_point(const Mask& mask, double scale) {
  const Run& run = mask.runs()[mask.runs().size() / 2];
  return {(run.x0 + run.x1) * scale / 2, run.y * scale};
}

}  // namespace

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

Picture draw_picture(const Photo& photo, const Instances& instances) {
  Picture picture = draw_picture(photo::shrink_to_fit(photo.pixels(), longest_side), instances);
  picture.name = photo.name();
  picture.time = photo.info().time;
  return picture;
}

Picture draw_picture(const Image& image, const Instances& instances) {
  const double scale = static_cast<double>(image.size().width) / instances.photo_size.width;
  Picture picture{{}, image.size(), photo::encode_jpeg(image, jpeg_quality), instances.items.size()};
  std::vector<const Instance*> by_area;
  for (const Instance& instance : instances.items) {
    if (!instance.mask.empty()) by_area.push_back(&instance);
  }
  std::ranges::stable_sort(by_area, std::greater(), [](const Instance* one) { return one->mask.area(); });
  constexpr std::size_t most_bytes = 300'000;
  constexpr std::size_t markup_bytes = 150;
  for (std::size_t bytes = 0; const Instance* instance : by_area) {
    std::string path = svg_path(instance->mask, scale);
    bytes += path.size() + instance->class_name.size() + markup_bytes;
    if (bytes > most_bytes) break;
    picture.outlines.push_back(
        {instance->class_name, instance->score, std::move(path), label_point(instance->mask, scale)});
  }
  return picture;
}

Thumbnail draw_thumbnail(const Photo& photo, const Instance& instance, int side) {
  const Rect rect = instance.mask.bounds();
  return {photo.name(),         instance.id,
          instance.class_name,  rect,
          instance.mask.area(), photo::encode_jpeg(photo::shrink_to_fit(photo.pixels().view(rect), side), jpeg_quality),
          photo.info().time};
}

Palette::Palette(const Composition& composition, std::span<const std::string> unwanted) : rest_(composition.rest) {
  for (const Share& share : largest_first(composition.classes)) {
    if (share.name != rest_) (contains(unwanted, share.name) ? unwanted_ : classes_).push_back(share.name);
  }
}

std::string_view Palette::operator[](const std::string& class_name) const {
  constexpr std::array colours{"#e69f00", "#3d9be9", "#12a579", "#d6409f", "#e5522d",
                               "#8e6be0", "#b8b200", "#00b5c2", "#a8683a", "#f08fb0"};
  constexpr std::array warning_colours{"#e5342a", "#ff7a1a", "#a3171c", "#ff9d8a", "#c2540a"};
  constexpr std::array calm_colours{"#3d9be9", "#12a579", "#8e6be0", "#00b5c2", "#2456b8", "#7fbf3f", "#9ecbf5"};
  const auto pick = [](const auto& choices, std::size_t index, std::string_view last) {
    return index < choices.size() ? choices[index] : last;
  };
  if (class_name == rest_) return "#b4c2ce";
  if (contains(unwanted_, class_name))
    return pick(warning_colours, index_of(unwanted_, class_name), warning_colours[0]);
  const std::size_t index = index_of(classes_, class_name);
  if (index == classes_.size()) return "#ffffff";
  constexpr std::string_view grey = "#6b7785";
  return unwanted_.empty() ? pick(colours, index, grey) : pick(calm_colours, index, grey);
}

Fields fields_of(const Thumbnail& thumbnail) {
  return {{"jpeg", absl::Base64Escape(thumbnail.jpeg)}, {"class", thumbnail.class_name}, {"photo", thumbnail.photo}};
}

Fields fields_of(const Picture& picture, const Palette& palette) {
  const auto outline = [&](const Outline& one) -> Fields {
    return {{"class", one.class_name}, {"score", one.score}, {"colour", palette[one.class_name]}, {"path", one.path}};
  };
  const auto label = [](const Outline& one) -> Fields {
    return {{"class", one.class_name}, {"x", one.label.x}, {"y", one.label.y}};
  };
  constexpr std::size_t most_labels = 25;
  return {{"name", picture.name},
          {"width", picture.size.width},
          {"height", picture.size.height},
          {"font_size", std::min(picture.size.width, 3 * picture.size.height) / 44.0},
          {"jpeg", absl::Base64Escape(picture.jpeg)},
          {"objects", picture.objects},
          {"outlines", each_of(picture.outlines, outline)},
          {"labels", picture.outlines.size() <= most_labels ? each_of(picture.outlines, label) : Fields::array()}};
}

std::string as_svg(const Picture& picture, const Palette& palette) {
  return render("picture.svg", {{"picture", fields_of(picture, palette)}});
}

}  // namespace velours::report
