#include <fmt/format.h>

#include "base/json.hpp"
#include "base/names.hpp"
#include "steps/steps.hpp"
#include "velours/coco_mask.hpp"
#include "velours/instances.hpp"
#include "velours/photo.hpp"

namespace velours::steps {
namespace {

const Input<Instances> instances_in{"instances", "The objects to write."};
const Input<Photo> photo_in{"photo", "The photo, for its name."};

const Param segmentation_param{"segmentation", Shape::choice({"rle", "polygons"}),
                               "Compressed RLE, or polygons that cover exactly the same pixels.", "rle"};

Json as_rle(const Mask& mask) {
  return {{"size", {mask.size().height, mask.size().width}}, {"counts", to_coco_string(mask)}};
}

Json as_polygons(const Mask& mask) {
  Json lists = Json::array();
  for (const Polygon& polygon : to_coco_polygons(mask)) {
    Json& list = lists.emplace_back(Json::array());
    for (const auto [x, y] : polygon) list.insert(list.end(), {static_cast<int>(x), static_cast<int>(y)});
  }
  return lists;
}

/// Streams the annotations, so that a lot of any size takes little memory.
class SaveCoco : public Summary {
 public:
  explicit SaveCoco(Check& check)
      : name_(check.step_name()),
        classes_(check.traits(instances_in).classes.value_or(Names())),
        polygons_(check[segmentation_param].text() == "polygons") {}

  void begin(OutputFolder* folder) override {
    file_ = folder->open(name_ + ".json");
    file_->append("{\"info\": {\"description\": \"Written by Velours\"},\n\"annotations\": [");
  }

  void add(const Inputs& inputs) override {
    const Instances& instances = inputs[instances_in];
    images_ += item(++image_count_, {{"file_name", inputs[photo_in].name()},
                                     {"width", instances.photo_size.width},
                                     {"height", instances.photo_size.height}});
    for (const Instance& instance : instances.items) file_->append(item(++annotation_count_, annotation(instance)));
  }

  void finish(const Inputs& /*inputs*/, const Lot& /*lot*/, Outputs& /*outputs*/) override {
    std::string categories;
    for (std::size_t i = 0; i < classes_.size(); ++i) categories += item(i + 1, {{"name", classes_[i]}});
    file_->append("],\n\"images\": [");
    file_->append(images_);
    file_->commit(fmt::format("],\n\"categories\": [{}]}}\n", categories));
  }

 private:
  /// One line of a list. Ids start at 1, as pycocotools takes 0 for "no match".
  static std::string item(std::size_t id, const Json& fields) {
    Json json{{"id", id}};
    json.update(fields);
    return (id == 1 ? "\n" : ",\n") + json_text(json);
  }

  Json annotation(const Instance& instance) {
    // COCO keeps crowds as RLE, and pycocotools cannot read an empty list of polygons.
    const bool polygons = polygons_ && !instance.crowd && !instance.mask.empty();
    const Box& box = instance.box;
    Json json{{"image_id", image_count_},
              {"category_id", add_once(classes_, instance.class_name) + 1},
              {"score", instance.score},
              {"area", instance.mask.area()},
              {"bbox", {box.x0, box.y0, double{box.x1} - box.x0, double{box.y1} - box.y0}},
              {"iscrowd", instance.crowd ? 1 : 0},
              {"segmentation", polygons ? as_polygons(instance.mask) : as_rle(instance.mask)}};
    for (const auto& [step, class_name, score] : instance.opinions) {
      json["opinions"].push_back({{"step", step}, {"class", class_name}, {"score", score}});
    }
    return json;
  }

  std::string name_;
  Names classes_;
  bool polygons_;
  std::shared_ptr<OutputFolder::File> file_;
  std::string images_;
  std::size_t image_count_ = 0;
  std::size_t annotation_count_ = 0;
};

}  // namespace

Step save_coco() {
  return Step::of<SaveCoco>({
      .type = "save_coco",
      .help = "Writes the lot's instances to STEP.json, a COCO file.",
      .inputs = {instances_in, photo_in},
      .params = {segmentation_param},
      .only_writes_files = true,
  });
}

}  // namespace velours::steps
