#include "data/tiles.hpp"
#include "steps/steps.hpp"

namespace velours::steps {
namespace {

const Input<Instances> instances_in{"instances", "What a detector found in tiles."};
const Output<Instances> instances_out{"instances", "Whole objects, by falling score. They may overlap."};

const Param iou_param{
    "iou", Shape::fraction(),
    "The least mask IoU, within the part that their tiles share, at which two fragments are one object.", 0.5};

class Glue : public PhotoStep {
 public:
  explicit Glue(Check& check) : rules_{check[iou_param].number(), check.traits(instances_in).boxes_only} {
    Traits traits = check.traits(instances_in);
    for (const Wire& wire : check.wires(instances_in)) {
      if (wire.traits.in_tiles || wire.traits.origin.empty()) continue;
      check.error(wire.where,
                  wire.source.step + " does not search tiles; wire a tile step to the detector's input `tiles`");
    }
    traits.in_tiles = false;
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
  Step step = Step::of<Glue>({
      .type = "glue",
      .help = "Joins the fragments that a detector found in tiles into whole objects, by their masks.",
      .inputs = {instances_in},
      .outputs = {instances_out},
      .params = {iou_param},
  });
  step.glues = true;
  return step;
}

}  // namespace velours::steps
