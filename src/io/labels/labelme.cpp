// LabelMe's JSON: one file for each photo.
#include <absl/strings/escaping.h>

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/labels/formats.hpp"
#include "io/photo/decode.hpp"
#include "types/label_files/json_fields.hpp"

namespace velours::labels {
namespace {

/// A PNG of the shape's box, in which all but black is object.
Mask read_painted(const json& shape, Point corner, const std::optional<Size>& size) {
  if (!size) throw Error("a mask needs the file's imageWidth and imageHeight");
  std::string png;
  if (!absl::Base64Unescape(field(shape, "mask").get_ref<const std::string&>(), &png))
    throw Error("its mask is not Base64");
  const Size patch_size = photo::read_header(png).size;
  if (patch_size.width > size->width + 1 || patch_size.height > size->height + 1)
    throw Error("its mask is larger than its photo");
  const Image patch = photo::decode(png);
  const auto whole = [](double value) {
    return static_cast<int>(std::clamp<double>(value, -max_photo_side, max_photo_side));
  };
  const int left = whole(corner.x);
  std::vector<Run> runs;
  for (int y = 0; y < patch_size.height; ++y) {
    const auto is_object = [row = patch.row(y)](std::ptrdiff_t x) { return row[x * Image::channels] != 0; };
    for (int x = 0; x < patch_size.width; ++x) {
      if (!is_object(x)) continue;
      if (x == 0 || !is_object(x - 1)) runs.push_back({whole(corner.y) + y, left + x});
      runs.back().x1 = left + x + 1;
    }
  }
  return Mask::from_runs(*size, std::move(runs));
}

/// None for points and lines.
std::optional<Annotation> read_shape(const json& shape, const std::optional<Size>& size) {
  const std::string kind = has(shape, "shape_type") ? identifier(shape["shape_type"]) : "polygon";
  if (kind == "point" || kind == "points" || kind == "line" || kind == "linestrip") return std::nullopt;
  Annotation annotation{identifier(field(shape, "label"))};
  const Polygon points = read_polygon(field(shape, "points"));
  if (points.size() < 2) throw Error(fmt::format("its {} has too few points", in_quotes(kind)));
  if (kind == "rectangle") {
    // X-AnyLabeling gives all four corners.
    annotation.set_rectangle({points[0], points[points.size() / 2]});
  } else if (kind == "circle") {
    const double radius = std::hypot(points[1].x - points[0].x, points[1].y - points[0].y);
    annotation.add_ellipse(points[0], {radius, radius});
  } else if (kind == "mask") {
    annotation.painted = read_painted(shape, points[0], size);
  } else if (kind == "polygon" || kind == "oriented_rectangle" || kind == "rotation") {
    if (points.size() < 3) return std::nullopt;
    annotation.polygons = {points};
  } else {
    throw Error("it has the unknown shape_type " + in_quotes(kind));
  }
  return annotation;
}

}  // namespace

void read_labelme(const json& document, const std::filesystem::path& file, LabelSet& set) {
  std::string path = identifier(field(document, "imagePath"));
  std::ranges::replace(path, '\\', '/');
  const std::filesystem::path inside = (std::filesystem::absolute(file).parent_path() / path).lexically_normal();
  // The file is named after its photo. Renaming the two leaves the old name inside.
  const bool is_renamed = lower_case(inside.stem().native()) != lower_case(file.stem().native());
  LabelledPhoto& photo = set.add_photo(is_renamed ? std::filesystem::absolute(file).replace_extension() : inside,
                                       number_or_0(document, "imageWidth"), number_or_0(document, "imageHeight"));
  if (is_renamed) set.add_other_name(photo, inside);
  GroupedShapes shapes;
  for_each_value(field(document, "shapes"), "shapes", [&](const json& shape) {
    if (std::optional<Annotation> annotation = read_shape(shape, photo.size())) {
      annotation->class_name = set.add_typed_class(annotation->class_name);
      shapes.add(std::move(*annotation), has(shape, "group_id") ? identifier(shape["group_id"]) : "");
    } else {
      ++set.shapes_without_area;
    }
  });
  std::move(shapes).move_into(set, photo);
}

}  // namespace velours::labels
