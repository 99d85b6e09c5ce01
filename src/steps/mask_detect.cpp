#include <fmt/format.h>

#include "core/text.hpp"
#include "model/mask_rcnn.hpp"
#include "steps/checks.hpp"
#include "steps/precision.hpp"
#include "steps/steps.hpp"
#include "velours/instances.hpp"
#include "velours/photo.hpp"

namespace velours::steps {
namespace {

const Input<Photo> photo_in{"photo", "The photo to search."};
const Output<Instances> instances_out{"instances", "The objects, by falling score. They may overlap."};

const Param model_param{
    .name = "model", .shape = Shape::file(), .help = "A scripted torchvision Mask R-CNN.", .required = true};
const Param classes_param{"classes", class_list_shape(),
                          "The class names in the model's order, with or without a leading `background`; or a file "
                          "with one a line. By default the model's own."};
const Param min_score_param{"min_score", Shape::fraction(), "A score must be above this. By default the model's."};
const Param max_objects_param{"max_objects", Shape::integer(1, 100'000),
                              "The most objects in a photo; a photo with more is reported. By default the model's."};

Names without_background(Names names) {
  const Names spellings{"background", "__background__", "_background_", "bg"};
  if (!names.empty() && contains(spellings, lower_case(names.front()))) names.erase(names.begin());
  return names;
}

class MaskDetect : public PhotoStep {
 public:
  explicit MaskDetect(Check& check) {
    load_file(check, model_param, [&](const auto& file) {
      model_.emplace(file, precision_of(check));
      const model::DetectionLimits own = model_->own_limits();
      limits_ = {static_cast<float>(check[min_score_param].number(own.min_score)),
                 check[max_objects_param].integer(own.max_objects)};
    });

    Traits traits{.origin = check.step_name()};
    if (const auto names = class_list(check, classes_param, model_ ? &model_->card().classes : nullptr)) {
      classes_ = without_background(*names);
      traits.classes = distinct(classes_);
      if (model_) expect_fit(check);
    }
    check.declare(instances_out, traits);
  }

  void open(const Resources& resources) override {
    if (resources.gpu != nullptr) on_gpu_.emplace(*model_, *resources.gpu);
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    const Photo& photo = inputs[photo_in];
    auto [objects, capped] = inputs.resources.gpu != nullptr
                                 ? on_gpu_->detect(photo, inputs.resources.upcoming, limits_)
                                 : model_->detect(photo.pixels(), limits_);
    Instances instances{.photo_size = photo.size(), .capped = capped};
    for (auto& [label, score, box, mask] : objects) {
      const int id = static_cast<int>(instances.items.size()) + 1;
      instances.items.push_back({id, classes_[label - 1], score, box, std::move(mask)});
    }
    if (capped)
      outputs.warnings.push_back(
          fmt::format("more than max_objects ({}) were found; the least sure are left out", limits_.max_objects));
    outputs.set(instances_out, std::move(instances));
  }

 private:
  void expect_fit(Check& check) const {
    const auto needed = static_cast<std::size_t>(model_->label_count() - 1);
    if (classes_.size() == needed) {
      return expect_same_order(check, classes_param, classes_, without_background(model_->card().classes));
    }
    // Taking any first name for the background would shift every class by one without a word.
    check.error(check[classes_param].where(),
                fmt::format("the model has {} besides the background, but {} named ({}); {}", counted(needed, "class"),
                            classes_.size() == 1 ? "1 is" : fmt::format("{} are", classes_.size()), listed(classes_),
                            classes_.size() == needed + 1 ? "if the first is the background, call it `background`"
                                                          : "name each, in the model's order"));
  }

  std::optional<model::MaskRcnn> model_;
  std::optional<model::GpuMaskRcnn> on_gpu_;
  model::DetectionLimits limits_;
  Names classes_;
};

}  // namespace

Step mask_detect() {
  return Step::of<MaskDetect>({
      .type = "mask_detect",
      .help = "Finds objects and their masks with a Mask R-CNN.",
      .inputs = {photo_in},
      .outputs = {instances_out},
      .params = {model_param, classes_param, min_score_param, max_objects_param, precision_param},
  });
}

}  // namespace velours::steps
