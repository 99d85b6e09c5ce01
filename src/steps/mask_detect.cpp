#include <fmt/format.h>

#include "core/text.hpp"
#include "model/mask_rcnn.hpp"
#include "steps/checks.hpp"
#include "steps/precision.hpp"
#include "steps/resident.hpp"
#include "steps/steps.hpp"
#include "velours/instances.hpp"
#include "velours/photo.hpp"

namespace velours::steps {
namespace {

const Input<Photo> photo_in{"photo", "The photo to search."};
const Output<Instances> instances_out{"instances", "The objects, by falling score. They may overlap."};

const Param model_param{.name = "model",
                        .shape = Shape::file(),
                        .help = "A scripted torchvision Mask R-CNN.",
                        .required = true,
                        .loading_factor = 2};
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
    std::optional<model::MaskRcnn> loaded;
    load_file(check, model_param, [&](const std::filesystem::path& file) {
      const auto load = [file = absolute(file), precision = precision_of(check)] {
        return model::MaskRcnn(file, precision);
      };
      loaded = model_.emplace(check, file, load).on_host();
      const model::DetectionLimits own = loaded->own_limits();
      limits_ = {static_cast<float>(check[min_score_param].number(own.min_score)),
                 check[max_objects_param].integer(own.max_objects)};
    });

    Traits traits{.origin = check.step_name()};
    if (const auto names = class_list(check, classes_param, loaded ? &loaded->card().classes : nullptr)) {
      classes_ = without_background(*names);
      traits.classes = distinct(classes_);
      if (loaded) expect_fit(check, *loaded);
    }
    check.declare(instances_out, traits);
  }

  void open(const Resources& resources) override {
    if (resources.gpu != nullptr) model_->on(*resources.gpu);
  }

  bool leave_gpu() override { return model_->leave_gpu(); }

  [[nodiscard]] MemoryNeed need(const Inputs& inputs) const override {
    const Resources& resources = inputs.resources;
    const Photo* photo = inputs.find(photo_in);
    if (photo == nullptr) return {resources.gpu != nullptr ? model_->need(resources, 0) : 0};
    auto pieces = model::RcnnPieces::of(resources);
    const std::string described =
        fmt::format("{}{} boxes and {} at a time", pieces.photos > 1 ? counted(pieces.photos, "photo") + ", " : "",
                    pieces.boxes, counted(pieces.masks, "mask"));
    const std::size_t uploads =
        resources.gpu != nullptr ? std::min(2 * pieces.photos, 1 + resources.upcoming.size()) : 0;
    pieces.photos = std::min(pieces.photos, 1 + resources.upcoming.size());
    const std::int64_t bytes = model_->footprint().tensor_bytes(photo->size(), pieces, limits_) +
                               static_cast<std::int64_t>(uploads) * photo->size().area() * Image::channels;
    return {model_->need(resources, bytes), described};
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    const Photo& photo = inputs[photo_in];
    const Resources& resources = inputs.resources;
    const auto pieces = model::RcnnPieces::of(resources);
    auto [objects, capped] = resources.gpu != nullptr
                                 ? model_->on(*resources.gpu).detect(photo, resources.upcoming, limits_, pieces)
                                 : model_->on_host().detect(photo.pixels(), limits_, pieces);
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
  void expect_fit(Check& check, const model::MaskRcnn& loaded) const {
    const auto needed = static_cast<std::size_t>(loaded.label_count() - 1);
    if (classes_.size() == needed) {
      return expect_same_order(check, classes_param, classes_, without_background(loaded.card().classes));
    }
    // Taking any first name for the background would shift every class by one without a word.
    check.error(check[classes_param].where(),
                fmt::format("the model has {} besides the background, but {} named ({}); {}", counted(needed, "class"),
                            classes_.size() == 1 ? "1 is" : fmt::format("{} are", classes_.size()), listed(classes_),
                            classes_.size() == needed + 1 ? "if the first is the background, call it `background`"
                                                          : "name each, in the model's order"));
  }

  std::optional<Resident<model::MaskRcnn, model::GpuMaskRcnn>> model_;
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
