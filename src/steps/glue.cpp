#include "steps/steps.hpp"
#include "types/tiles.hpp"

namespace velours::steps {
namespace {

const auto instances_in = Input<Instances>("instances", "What a detector found in tiles.").requiring(trait::in_tiles);
const Output<Instances> instances_out{"instances", "Whole objects, by falling score. They may overlap."};

const Param iou_param{
    "iou", Shape::fraction(),
    "The least mask IoU, within the part that their tiles share, at which two fragments are one object.", 0.5};

class Glue : public PhotoStep {
 public:
  explicit Glue(Check& check) : rules_{check[iou_param].number(), check.traits(instances_in).has(trait::boxes_only)} {
    Traits traits = check.traits(instances_in);
    traits.others.erase(trait::in_tiles);
    traits.origin = check.step_name();
    check.declare(instances_out, traits);
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    outputs.set(instances_out, glue_fragments(inputs[instances_in], rules_));
  }

 private:
  GlueRules rules_;
};

}  // namespace

Step glue() {
  return Step::of<Glue>({
      .type = "glue",
      .help = "Joins the fragments that a detector found in tiles into whole objects, by their masks.",
      .inputs = {instances_in},
      .outputs = {instances_out},
      .params = {iou_param},
  });
}

}  // namespace velours::steps
