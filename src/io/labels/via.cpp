// The VGG Image Annotator's JSON, versions 1 and 2: exported annotations, or a saved project.
#include <numbers>

#include "base/text.hpp"
#include "io/labels/formats.hpp"
#include "types/label_files/json_fields.hpp"

namespace velours::labels {
namespace {

const json* images_in(const json& document) {
  return document.contains("_via_img_metadata") ? &document["_via_img_metadata"] : &document;
}

/// json::empty is false for an empty string.
bool is_blank(const json& value) {
  return value.is_string() ? value.get_ref<const std::string&>().empty() : value.empty();
}

/// VIA has no classes, only attributes that the user names. Empty if the regions have none.
std::string class_attribute(const json& images) {
  std::set<std::string> used;
  for_each_value(images, "images", [&](const json& image) {
    for (const json& region : field(image, "regions")) {
      if (!has(region, "region_attributes") || !region["region_attributes"].is_object()) continue;
      for (const auto& [key, value] : region["region_attributes"].items()) {
        if (!is_blank(value)) used.insert(key);
      }
    }
  });
  if (used.size() < 2) return used.empty() ? "" : *used.begin();
  for (const Names& usual : {Names{"class"}, Names{"label", "category", "material", "name", "type", "object"}}) {
    const auto is_usual = [&](const std::string& key) { return contains(usual, lower_case(key)); };
    if (std::ranges::count_if(used, is_usual) == 1) return *std::ranges::find_if(used, is_usual);
  }
  Names quoted;
  for (const std::string& key : used) quoted.push_back(in_quotes(key));
  throw Error(fmt::format(
      "its regions have the attributes {}; in VIA, rename the one that holds the class to \"class\"", listed(quoted)));
}

std::string class_of(const json& region, const std::string& attribute) {
  if (attribute.empty()) return "object";
  const json& value = field(field(region, "region_attributes"), attribute.c_str());
  if (is_blank(value)) throw Error("it has no " + in_quotes(attribute));
  if (!value.is_object()) return identifier(value);
  Names ticked;
  for (const auto& [option, is_ticked] : value.items()) {
    if (is_ticked == true) ticked.push_back(option);
  }
  if (ticked.size() != 1)
    throw Error(fmt::format("{} boxes of its {} are ticked; tick one", ticked.size(), in_quotes(attribute)));
  return ticked.front();
}

Polygon polygon_in(const json& shape) {
  const json& xs = field(shape, "all_points_x");
  const json& ys = field(shape, "all_points_y");
  if (xs.size() != ys.size()) throw Error("its polygon has an x without a y");
  Polygon polygon;
  for (std::size_t i = 0; i < xs.size(); ++i) polygon.push_back({number(xs.at(i)), number(ys.at(i))});
  return polygon;
}

/// Without its class. None for points and lines.
std::optional<Annotation> read_shape(const json& shape) {
  const std::string kind = identifier(field(shape, "name"));
  const auto point = [&](const char* x, const char* y) {
    return Point{number(field(shape, x)), number(field(shape, y))};
  };
  Annotation annotation;
  if (kind == "rect") {
    const Point start = point("x", "y");
    const Point sides = point("width", "height");
    annotation.set_rectangle({start, {start.x + sides.x, start.y + sides.y}});
  } else if (kind == "circle") {
    annotation.add_ellipse(point("cx", "cy"), point("r", "r"));
  } else if (kind == "ellipse") {
    annotation.add_ellipse(point("cx", "cy"), point("rx", "ry"), number_or_0(shape, "theta") * 180 / std::numbers::pi);
  } else if (kind == "polygon") {
    annotation.polygons = {polygon_in(shape)};
    if (annotation.polygons.front().size() < 3) return std::nullopt;
  } else if (kind == "point" || kind == "polyline") {
    return std::nullopt;
  } else {
    throw Error("it has the unknown shape " + in_quotes(kind));
  }
  return annotation;
}

}  // namespace

bool is_via(const json& document) {
  const json& images = *images_in(document);
  return images.is_structured() && !images.empty() && images.front().contains("filename") &&
         images.front().contains("regions");
}

void read_via(const json& document, LabelSet& set) {
  const std::string attribute = class_attribute(*images_in(document));
  for (const json& image : *images_in(document)) {
    LabelledPhoto& photo = set.add_photo(identifier(field(image, "filename")), 0, 0);
    for_each_value(field(image, "regions"), "regions in " + in_quotes(photo.path), [&](const json& region) {
      if (std::optional<Annotation> annotation = read_shape(field(region, "shape_attributes"))) {
        annotation->class_name = set.add_typed_class(class_of(region, attribute));
        set.add(photo, std::move(*annotation));
      } else {
        ++set.shapes_without_area;
      }
    });
  }
}

}  // namespace velours::labels
