#include "steps/steps.hpp"
#include "velours/instances.hpp"

namespace velours::steps {
namespace {

const Input<Photo> photo_in{"photo", "A photo of one object."};
const auto instances_out =
    Output<Instances>("instances", "One that covers it, of the class `unclassified` and with the score 0.")
        .providing(trait::disjoint);

constexpr const char* class_name = "unclassified";

class WholePhoto : public PhotoStep {
 public:
  explicit WholePhoto(Check& check) {
    check.declare(instances_out, {.classes = std::vector<std::string>{class_name}, .origin = check.step_name()});
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    const Size size = inputs[photo_in].size();
    const Rect all = Rect::of(size);
    outputs.set(instances_out, {size, {{1, class_name, 0, Box::of(all), Mask::from_rect(size, all)}}});
  }
};

}  // namespace

Step whole_photo() {
  return Step::of<WholePhoto>({
      .type = "whole_photo",
      .help = "Takes each photo for one object, so that a classifier can run without a detector.",
      .inputs = {photo_in},
      .outputs = {instances_out},
      .disjoint_by_construction = true,
  });
}

}  // namespace velours::steps
