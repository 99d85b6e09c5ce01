#include "steps/checks.hpp"
#include "steps/steps.hpp"
#include "steps/tiled.hpp"
#include "types/label_files/coco_file.hpp"
#include "types/tiles.hpp"

namespace velours::steps {
namespace {

const Input<Photo> photo_in{"photo", "The photo to look up, by file name. One that the file does not list fails."};
const Output<Instances> instances_out{"instances", "Its annotations, in the file's order. They may overlap."};

const Param file_param{.name = "file",
                       .shape = Shape::file(),
                       .help = "A COCO data set or list of results. No score means 1, and no segmentation the box.",
                       .required = true,
                       .loading_factor = labels::LabelSet::loading_factor};
const Param index_param{"index", Shape::file(),
                        "For a list of results: the COCO data set that names its images and categories."};
const Param min_score_param{"min_score", Shape::fraction(), "Annotations that score less are left out.", 0};

class LoadCoco : public PhotoStep {
 public:
  explicit LoadCoco(Check& check) : min_score_(static_cast<float>(check[min_score_param].number())) {
    Traits traits{.origin = check.step_name()};
    if (check[index_param] || !check.given(index_param)) {
      load_file(check, check[file_param], [&](const auto& file) {
        coco_ = std::make_shared<const labels::LabelSet>(labels::read_coco_file(file, check[index_param].text()));
        traits.classes = coco_->classes();
      });
    }
    check.declare(instances_out, traits);
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    const Photo& photo = inputs[photo_in];
    Instances instances = coco_->find(photo.info()).instances(photo);
    std::erase_if(instances.items, [&](const Instance& instance) { return instance.score < min_score_; });
    const Tiles* tiles = tiles_of(inputs, photo);
    outputs.set(instances_out, tiles != nullptr ? fragments_of(instances, *tiles) : std::move(instances));
  }

 private:
  std::shared_ptr<const labels::LabelSet> coco_;
  float min_score_;
};

}  // namespace

Step load_coco() {
  return Step::of<LoadCoco>({
      .type = "load_coco",
      .help = "Takes each photo's instances from a COCO file: labels, or another tool's output.",
      .inputs = {photo_in, tiles_in},
      .outputs = {instances_out},
      .params = {file_param, index_param, min_score_param},
  });
}

}  // namespace velours::steps
