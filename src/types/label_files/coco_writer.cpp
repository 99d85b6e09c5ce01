#include "types/label_files/coco_writer.hpp"

#include <fmt/format.h>

#include "base/json.hpp"
#include "velours/coco_mask.hpp"

namespace velours::labels {
namespace {

/// One line of a list. Ids start at 1, as pycocotools takes 0 for "no match".
std::string item(std::size_t id, const Json& fields) {
  Json json{{"id", id}};
  json.update(fields);
  return (id == 1 ? "\n" : ",\n") + json_text(json);
}

Json segmentation_of(const Instance& instance, CocoWriter::Outline outline) {
  const Mask& mask = instance.mask;
  Json lists = Json::array();
  if (outline == CocoWriter::Outline::none) return lists;
  // COCO keeps crowds as RLE, and pycocotools cannot read an empty list of polygons.
  if (outline == CocoWriter::Outline::rle || instance.crowd || mask.empty())
    return {{"size", {mask.size().height, mask.size().width}}, {"counts", to_coco_string(mask)}};
  for (const Polygon& polygon : to_coco_polygons(mask)) {
    Json& list = lists.emplace_back(Json::array());
    for (const auto [x, y] : polygon) list.insert(list.end(), {static_cast<int>(x), static_cast<int>(y)});
  }
  return lists;
}

}  // namespace

CocoWriter::CocoWriter(std::shared_ptr<OutputFolder::File> file, Names classes)
    : file_(std::move(file)), classes_(std::move(classes)) {
  file_->append("{\"info\": {\"description\": \"Written by Velours\"},\n\"annotations\": [");
}

void CocoWriter::add_image(const std::string& name, Size size) {
  images_ += item(++image_count_, {{"file_name", name}, {"width", size.width}, {"height", size.height}});
}

void CocoWriter::add_annotation(const Instance& instance, Outline outline) {
  const Box& box = instance.box;
  Json json{{"image_id", image_count_},
            {"category_id", add_once(classes_, instance.class_name) + 1},
            {"score", instance.score},
            {"area", instance.mask.area()},
            {"bbox", {box.x0, box.y0, double{box.x1} - box.x0, double{box.y1} - box.y0}},
            {"iscrowd", instance.crowd ? 1 : 0},
            {"segmentation", segmentation_of(instance, outline)}};
  if (instance.track) json["track_id"] = instance.track->id;
  for (const auto& [step, class_name, score] : instance.opinions) {
    json["opinions"].push_back({{"step", step}, {"class", class_name}, {"score", score}});
  }
  file_->append(item(++annotation_count_, json));
}

std::string CocoWriter::ending() const {
  std::string categories;
  for (std::size_t i = 0; i < classes_.size(); ++i) categories += item(i + 1, {{"name", classes_[i]}});
  return fmt::format("],\n\"images\": [{}],\n\"categories\": [{}]}}\n", images_, categories);
}

void CocoWriter::commit() { file_->commit(ending()); }

void CocoWriter::commit_so_far() { file_->commit_copy(ending()); }

}  // namespace velours::labels
