#include "steps/steps.hpp"
#include "types/label_files/coco_writer.hpp"
#include "velours/photo.hpp"

namespace velours::steps {
namespace {

const Input<Instances> instances_in{"instances", "The objects to write."};
const Input<Photo> photo_in{"photo", "The photo, for its name."};

const Param segmentation_param{"segmentation", Shape::choice({"rle", "polygons"}),
                               "Compressed RLE, or polygons that cover exactly the same pixels.", "rle"};

using labels::CocoWriter;

class SaveCoco : public Summary {
 public:
  explicit SaveCoco(Check& check)
      : name_(check.step_name()),
        classes_(check.traits(instances_in).classes.value_or(Names())),
        outline_(check[segmentation_param].text() == "polygons" ? CocoWriter::Outline::polygons
                                                                : CocoWriter::Outline::rle) {}

  void begin(OutputFolder* folder) override {
    writer_ = std::make_shared<CocoWriter>(folder->open(name_ + ".json"), classes_);
  }

  void add(const Inputs& inputs) override {
    const Instances& instances = inputs[instances_in];
    writer_->add_image(inputs[photo_in].name(), instances.photo_size);
    for (const Instance& instance : instances.items) writer_->add_annotation(instance, outline_);
  }

  void finish(const Inputs& /*inputs*/, const Lot& lot, Outputs& /*outputs*/) override {
    lot.is_open ? writer_->commit_so_far() : writer_->commit();
  }

 private:
  std::string name_;
  Names classes_;
  CocoWriter::Outline outline_;
  std::shared_ptr<CocoWriter> writer_;
};

}  // namespace

Step save_coco() {
  return Step::of<SaveCoco>({
      .type = "save_coco",
      .help = "Writes the lot's instances to STEP.json, a COCO file.",
      .inputs = {instances_in, photo_in},
      .params = {segmentation_param},
      .only_writes_files = true,
      .finishes_repeatedly = true,
  });
}

}  // namespace velours::steps
