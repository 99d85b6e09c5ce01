// The XML of "CVAT for images 1.1".
#include <cmath>

#include "base/about.hpp"
#include "io/labels/formats.hpp"
#include "io/labels/xml_fields.hpp"

namespace velours::labels {
namespace {

double attribute_number(const pugi::xml_node& node, const char* name) {
  return number_in(node.attribute(name).value(), name);
}

double attribute_or_0(const pugi::xml_node& node, const char* name) {
  return number_or_0_in(node.attribute(name).value(), name);
}

/// From "x,y;x,y;…".
Polygon read_points(std::string_view text) {
  Polygon polygon;
  for (const std::string_view point : split(text, ';')) {
    if (trimmed(point).empty()) continue;
    const std::size_t comma = point.find(',');
    if (comma == std::string_view::npos) throw Error("its polygon has an x without a y");
    polygon.push_back({number_in(point.substr(0, comma), "x"), number_in(point.substr(comma + 1), "y")});
  }
  return polygon;
}

/// Lengths of background and object in turn, along the rows of the mask's own box.
Mask read_mask(const pugi::xml_node& node, const std::optional<Size>& size) {
  if (!size) throw Error("a mask needs its image's width and height");
  const auto whole = [](double value, double least, double most, const char* name) {
    if (value != std::floor(value) || value < least || value > most)
      throw Error(fmt::format("its {} does not fit", name));
    return static_cast<int>(value);
  };
  const int left = whole(attribute_number(node, "left"), -size->width, size->width, "left");
  const int top = whole(attribute_number(node, "top"), -size->height, size->height, "top");
  const int width = whole(attribute_number(node, "width"), 1, size->width + 1, "width");
  const int height = whole(attribute_number(node, "height"), 1, size->height + 1, "height");
  std::vector<std::uint32_t> lengths;
  std::int64_t unfilled = Size{width, height}.area();
  for (const std::string_view length : split(node.attribute("rle").value(), ','))
    unfilled -= lengths.emplace_back(whole(number_in(length, "rle"), 0, static_cast<double>(unfilled), "rle"));
  if (unfilled != 0) throw Error("its rle does not fill its box");
  return Mask::from_runs(*size, runs_along_rows(lengths, {left, top, left + width, top + height}));
}

/// None for points, lines, cuboids and skeletons.
std::optional<Annotation> read_shape(const pugi::xml_node& node, const std::optional<Size>& size) {
  const std::string_view kind = node.name();
  const auto point = [&](const char* x, const char* y) {
    return Point{attribute_number(node, x), attribute_number(node, y)};
  };
  Annotation annotation{node.attribute("label").value()};
  if (kind == "box") {
    annotation.set_rectangle({point("xtl", "ytl"), point("xbr", "ybr")}, attribute_or_0(node, "rotation"));
  } else if (kind == "ellipse") {
    annotation.add_ellipse(point("cx", "cy"), point("rx", "ry"), attribute_or_0(node, "rotation"));
  } else if (kind == "mask") {
    annotation.painted = read_mask(node, size);
  } else if (kind == "polygon") {
    annotation.polygons = {read_points(node.attribute("points").value())};
    if (annotation.polygons.front().size() < 3) return std::nullopt;
  } else {
    return std::nullopt;
  }
  return annotation;
}

void read_image(const pugi::xml_node& image, LabelSet& set) {
  if (*image.attribute("name").value() == '\0') throw Error("it has no name");
  LabelledPhoto& photo =
      set.add_photo(image.attribute("name").value(), attribute_or_0(image, "width"), attribute_or_0(image, "height"));
  GroupedShapes shapes;
  for (int number = 0; const pugi::xml_node& node : image.children()) {
    if (node.type() != pugi::node_element || std::string_view(node.name()) == "tag") continue;
    const std::string group = node.attribute("group_id").value();
    if (auto annotation = about(fmt::format("shape {}", ++number), [&] { return read_shape(node, photo.size()); })) {
      shapes.add(std::move(*annotation), group == "0" ? "" : group);
    } else {
      ++set.shapes_without_area;
    }
  }
  std::move(shapes).move_into(set, photo);
}

}  // namespace

void read_cvat(const pugi::xml_node& root, LabelSet& set) {
  if (!root.child("track").empty()) throw Error("it holds tracks; export the task as \"CVAT for images\"");
  // The labels stand under a task, a job or a project.
  for (const pugi::xml_node& owner : root.child("meta").children()) {
    for (const pugi::xml_node& label : owner.child("labels").children("label"))
      about("a label", [&] { set.add_class(label.child_value("name")); });
  }
  for (const pugi::xml_node& image : root.children("image"))
    about("image " + in_quotes(image.attribute("name").value()), [&] { read_image(image, set); });
}

}  // namespace velours::labels
