#include "device/gpu/masks.hpp"
#include "steps/checks.hpp"
#include "steps/steps.hpp"
#include "velours/instances.hpp"

namespace velours::steps {
namespace {

const Input<Instances> instances_in{"instances", "Objects that may overlap."};
const auto instances_out = Output<Instances>("instances", "The objects, in the order in which they took their pixels.")
                               .providing(trait::disjoint)
                               .providing(trait::refined);

const Param priority_param{"priority", Shape::list(Shape::class_name()),
                           "Classes in the order in which they take pixels. Others come last, as equals. Within a "
                           "rank, the higher score goes first."};
const Param priority_score_param{"priority_score", Shape::fraction(),
                                 "An instance that scores less comes last, whatever its class.", 0.5};
const Param iou_param{"iou", Shape::fraction(), "An instance whose mask IoU with a kept one is above this is dropped.",
                      0.5};
const Param min_area_param{"min_area", Shape::integer(0), "An instance left with fewer pixels is dropped.", 1};

class PriorityNms : public PhotoStep {
 public:
  explicit PriorityNms(Check& check)
      : priority_(names_in(check[priority_param])),
        priority_score_(static_cast<float>(check[priority_score_param].number())),
        max_iou_(check[iou_param].number()),
        min_area_(check[min_area_param].integer()) {
    check.declare(instances_out, check.traits(instances_in));
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    const Instances& instances = inputs[instances_in];
    std::vector<NmsCandidate> candidates;
    candidates.reserve(instances.items.size());
    for (const Instance& instance : instances.items)
      candidates.push_back({instance.mask, rank(instance), instance.score});

    Instances unique{.photo_size = instances.photo_size, .capped = instances.capped};
    for (auto& [index, owned] : survivors(candidates, inputs.resources.gpu)) {
      Instance& instance = unique.items.emplace_back(instances.items[index]);
      if (owned.area() < instance.mask.area()) instance.box = Box::of(owned.bounds());
      instance.mask = std::move(owned);
    }
    outputs.set(instances_out, std::move(unique));
  }

 private:
  /// The work is done where the masks are.
  [[nodiscard]] std::vector<NmsSurvivor> survivors(std::span<const NmsCandidate> candidates, Gpu* device) const {
    const auto is_there = [&](const NmsCandidate& candidate) { return gpu::holds(*device, candidate.mask); };
    return device != nullptr && std::ranges::any_of(candidates, is_there)
               ? gpu::priority_nms(*device, candidates, max_iou_, min_area_)
               : velours::priority_nms(candidates, max_iou_, min_area_);
  }

  [[nodiscard]] int rank(const Instance& instance) const {
    const bool doubtful = instance.score < priority_score_;
    return static_cast<int>(doubtful ? priority_.size() : index_of(priority_, instance.class_name));
  }

  Names priority_;
  float priority_score_;
  double max_iou_;
  int min_area_;
};

}  // namespace

Step priority_nms() {
  return Step::of<PriorityNms>({
      .type = "priority_nms",
      .help = "Drops duplicates, and gives each pixel to one instance.",
      .inputs = {instances_in},
      .outputs = {instances_out},
      .params = {priority_param, priority_score_param, iou_param, min_area_param},
      .known_as = {"rle_unique_nms_with_priority"},
      .disjoint_by_construction = true,
  });
}

}  // namespace velours::steps
