// Pascal VOC's XML: one file for each photo. Its pixels count from 1, and a box includes its last ones.
#include "base/about.hpp"
#include "io/labels/formats.hpp"
#include "io/labels/xml_fields.hpp"

namespace velours::labels {
namespace {

/// Roboflow and supervision add these, as x1, y1, x2 and so on.
Polygon read_polygon(const pugi::xml_node& node) {
  Polygon polygon;
  for (pugi::xml_node x = node.first_child(); !x.empty(); x = x.next_sibling().next_sibling()) {
    polygon.push_back({number_in(x.child_value(), "x") - 1, number_in(x.next_sibling().child_value(), "y") - 1});
  }
  return polygon;
}

/// CVAT adds it.
double rotation_of(const pugi::xml_node& object) {
  for (const pugi::xml_node& attribute : object.child("attributes").children("attribute")) {
    if (trimmed(attribute.child_value("name")) == "rotation")
      return number_or_0_in(attribute.child_value("value"), "rotation");
  }
  return 0;
}

Annotation read_object(const pugi::xml_node& object) {
  Annotation annotation{object.child_value("name")};
  for (const pugi::xml_node& node : object.children("polygon")) {
    if (Polygon polygon = read_polygon(node); polygon.size() >= 3) annotation.polygons.push_back(std::move(polygon));
  }
  if (!annotation.polygons.empty()) return annotation;
  const pugi::xml_node box = object.child("bndbox");
  if (box.empty()) throw Error("it has no bndbox");
  const auto edge = [&](const char* name) { return number_in(box.child_value(name), name); };
  const auto [left, right] = std::minmax({edge("xmin"), edge("xmax")});
  const auto [top, bottom] = std::minmax({edge("ymin"), edge("ymax")});
  annotation.set_rectangle({{std::max(left - 1, 0.0), std::max(top - 1, 0.0)}, {right, bottom}}, rotation_of(object));
  return annotation;
}

}  // namespace

void read_voc(const pugi::xml_node& root, const std::filesystem::path& file, LabelSet& set) {
  const auto side = [&](const char* name) { return number_or_0_in(root.child("size").child_value(name), name); };
  // The file is named after its photo. The name inside is often one from before they were renamed.
  LabelledPhoto& photo =
      set.add_photo(std::filesystem::absolute(file).replace_extension(), side("width"), side("height"));
  set.add_other_name(photo, std::string(trimmed(root.child_value("filename"))));
  for (int number = 0; const pugi::xml_node& object : root.children("object")) {
    about(fmt::format("object {}", ++number), [&] {
      Annotation annotation = read_object(object);
      annotation.class_name = set.add_typed_class(annotation.class_name);
      set.add(photo, std::move(annotation));
    });
  }
}

}  // namespace velours::labels
