// Lets Python compare masks with pycocotools' and torchvision's. It reads a JSON list of photos:
//   {"size": [height, width], "masks": [MASK, ...]}
// where MASK is a COCO segmentation or {"grid", "box", "threshold"}, and writes a list of what Velours makes of each.
#include <nlohmann/json.hpp>

#include <exception>
#include <iostream>
#include <utility>

#include "velours/coco_mask.hpp"
#include "velours/mask.hpp"

namespace {

using nlohmann::json;
using velours::Mask;
using velours::Polygon;
using velours::Size;

std::vector<Polygon> read_polygons(const json& lists) {
  std::vector<Polygon> polygons;
  for (const json& list : lists) {
    Polygon& polygon = polygons.emplace_back();
    for (std::size_t i = 0; i < list.size(); i += 2) polygon.push_back({list.at(i), list.at(i + 1)});
  }
  return polygons;
}

json write_polygons(const std::vector<Polygon>& polygons) {
  json lists = json::array();
  for (const Polygon& polygon : polygons) {
    json& list = lists.emplace_back();
    for (const auto [x, y] : polygon) {
      list.push_back(x);
      list.push_back(y);
    }
  }
  return lists;
}

Mask paste(const json& source, Size photo) {
  const json& rows = source.at("grid");
  std::vector<float> grid;
  for (const json& row : rows) grid.insert(grid.end(), row.begin(), row.end());
  const Size grid_size{static_cast<int>(rows.at(0).size()), static_cast<int>(rows.size())};
  const json& box = source.at("box");
  return paste_mask(grid, grid_size, {box.at(0), box.at(1), box.at(2), box.at(3)}, photo, source.at("threshold"));
}

Mask read_mask(const json& source, Size size) {
  if (source.is_array()) return from_coco_polygons(size, read_polygons(source));
  if (source.contains("grid")) return paste(source, size);
  const json& counts = source.at("counts");
  if (counts.is_string()) return from_coco_string(size, counts.get<std::string>());
  return from_coco_counts(size, counts.get<std::vector<std::uint32_t>>());
}

/// Each mask is also combined with the next, and the last with the first.
json describe(const json& photo) {
  const Size size{photo.at("size").at(1), photo.at("size").at(0)};
  std::vector<Mask> masks;
  for (const json& source : photo.at("masks")) masks.push_back(read_mask(source, size));

  json described = json::array();
  for (std::size_t i = 0; i < masks.size(); ++i) {
    const Mask& mask = masks[i];
    const Mask& next = masks[(i + 1) % masks.size()];
    const velours::Rect bounds = mask.bounds();
    described.push_back({{"string", to_coco_string(mask)},
                         {"counts", to_coco_counts(mask)},
                         {"polygons", write_polygons(to_coco_polygons(mask))},
                         {"area", mask.area()},
                         {"bbox", {bounds.x0, bounds.y0, bounds.width(), bounds.height()}},
                         {"union", to_coco_string(unite(mask, next))},
                         {"intersection", to_coco_string(intersect(mask, next))},
                         {"iou", iou(mask, next)}});
  }
  return {{"masks", std::move(described)}, {"iou_matrix", velours::iou_matrix(masks, masks)}};
}

}  // namespace

int main() {
  try {
    std::ios::sync_with_stdio(false);
    const char* separator = "";
    std::cout << '[';
    for (const json& photo : json::parse(std::cin)) std::cout << std::exchange(separator, ",") << describe(photo);
    std::cout << "]\n";
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
