// Adds a step type of our own, builds a pipeline in code, and runs it without a folder.
//
// usage: custom_step MODEL PHOTO...
#include <velours/velours.hpp>

#include <iostream>

namespace {

using namespace velours;

const Input<Instances> instances_in{"instances", "The objects to sift."};
const Output<Instances> instances_out{"instances", "Those that are clear of the photo's edge."};
const Param margin_param{"margin", Shape::integer(0, 1000), "How many pixels count as the edge.", 10};

class DropAtEdge : public PhotoStep {
 public:
  explicit DropAtEdge(Check& check) : margin_(check[margin_param].integer()) {
    // The classes stay the same, and later steps are checked against them.
    check.declare(instances_out, check.traits(instances_in));
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    Instances instances = inputs[instances_in];
    const Size size = instances.photo_size;
    const Mask inside = Mask::from_rect(size, {margin_, margin_, size.width - margin_, size.height - margin_});
    std::erase_if(instances.items, [&](const Instance& object) { return !subtract(object.mask, inside).empty(); });
    outputs.set(instances_out, std::move(instances));
  }

 private:
  int margin_;
};

}  // namespace

int main(int count, char** words) try {
  if (count < 3) throw Error("usage: custom_step MODEL PHOTO...");
  Registry registry = standard_registry();
  registry.add(Step::of<DropAtEdge>(
      {"drop_at_edge", "Drops objects that the photo's edge cuts.", {instances_in}, {instances_out}, {margin_param}}));

  PipelineSpec spec;
  spec.add("detect", "mask_detect").set("model", words[1]);
  spec.add("whole", "drop_at_edge").in("instances", "detect").set("margin", 20);
  spec.add("unique", "priority_nms").in("instances", "whole");
  spec.add("shares", "composition").in("instances", "unique");

  Session session(Pipeline(spec, registry));
  for (int i = 2; i < count; ++i) {
    const Results results = session.process(open_photo(words[i]));
    std::cout << words[i] << ": " << results.get<Instances>("whole").items.size() << " of "
              << results.get<Instances>("detect").items.size() << " objects are whole\n";
  }
  const Results lot = session.finish();
  for (const Share& share : lot.get<Composition>("shares").classes) {
    std::cout << share.name << ' ' << percent(share.area_share) << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
