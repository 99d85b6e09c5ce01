// mask_detect and box_detect, which differ only in asking for masks.
#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "mask/grid_window.hpp"
#include "models/detector.hpp"
#include "steps/checks.hpp"
#include "steps/model_slot.hpp"
#include "steps/precision.hpp"
#include "steps/steps.hpp"
#include "steps/tiled.hpp"

namespace velours::steps {
namespace {

const Input<Photo> photo_in{"photo", "The photo to search."};
const Output<Instances> instances_out{"instances", "The objects, by falling score. They may overlap."};

const Param model_param{.name = "model",
                        .shape = Shape::file(),
                        .help = "A detector, as TorchScript, ONNX, .pt2 or .rcnn.",
                        .required = true,
                        .loading_factor = 2};
const Param classes_param{"classes", class_list_shape(),
                          "The class names in the model's order, with or without a leading `background`; or a file "
                          "with one a line. By default the model's own."};
const Param min_score_param{"min_score", Shape::fraction(), "A score must be above this. By default the model's."};
const Param max_objects_param{
    "max_objects", Shape::integer(1, max_objects_in_photo),
    "The most objects in a photo or tile; one with more is reported. By default the model's."};
const Param size_param{"size", Shape::integer(32, model::max_input_side),
                       "The long side that a photo or tile is resized to. By default as the model was made."};
const Param iou_param{
    "iou", Shape::fraction(),
    "A box whose IoU with a surer one of its class is above this is dropped. By default the model's."};

/// A model without a background may have a class of that name.
Names without_background(Names names, const model::Detector::Facts* model) {
  const Names spellings{"background", "__background__", "_background_", "bg"};
  const bool may_have_one = model == nullptr || model->has_background || std::ssize(names) > model->class_count;
  if (may_have_one && !names.empty() && contains(spellings, lower_case(names.front()))) names.erase(names.begin());
  return names;
}

std::string describe_tiles(const Check& check) {
  if (check.wires(tiles_in).empty()) return {};
  const auto [width, height] = check.traits(tiles_in).value<Size>(tile_size_trait);
  return width == 0 ? "tiles" : fmt::format("tiles of {}×{}", width, height);
}

template <bool WithMasks>
class Detect : public PhotoStep {
 public:
  explicit Detect(Check& check) {
    model::DetectorOptions options{WithMasks, precision_of(check)};
    options.calibration = calibration_of(check);
    if (check[size_param]) options.size = check[size_param].integer();
    if (check[iou_param]) options.nms_iou = check[iou_param].number();
    if (check[proposals_param]) options.proposals = check[proposals_param].integer();
    is_exact_ = options.precision == model::Precision::fp32 && !options.proposals;
    std::optional<model::Detector> loaded;
    load_file(check, check[model_param], [&](const std::filesystem::path& file) {
      loaded = model_.emplace(check, file, options).on_host();
      const model::DetectionLimits own = loaded->facts().limits;
      limits_ = {static_cast<float>(check[min_score_param].number(own.min_score)),
                 check[max_objects_param].integer(own.max_objects)};
      if (loaded->file_facts().can_be_tuned)
        check.own_traits().others[tunable_trait] = Tunable{absolute(file), loaded->footprint().proposals};
      // As it was typed, and not as a float has it.
      const std::string min_score = fmt::format("{}", limits_.min_score);
      describe_model(check, file, fmt::format("min_score {}, max_objects {}", min_score, limits_.max_objects),
                     {&iou_param, &size_param, &proposals_param}, parse_number(min_score), describe_tiles(check));
    });

    Traits traits{.origin = check.step_name()};
    const model::Detector::Facts* facts = loaded ? &loaded->facts() : nullptr;
    if (facts != nullptr) traits.others[trait::known_pictures] = facts->known_pictures;
    if (facts != nullptr) check.own_traits().others[trained_on_trait] = facts->trained_on;
    if (facts != nullptr && !facts->accuracy.empty()) traits.others[trait::accuracy] = facts->accuracy;
    if (const auto names = class_list(check, classes_param, facts != nullptr ? &facts->classes : nullptr)) {
      classes_ = without_background(*names, facts);
      traits.classes = distinct(classes_);
      if (facts != nullptr) expect_fit(check, *facts);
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
    const model::Detector::Footprint& footprint = model_->footprint();
    auto batch_sizes = model::RcnnBatchSizes::of(resources);
    if (footprint.proposals == 0 || inputs.find(tiles_in) != nullptr) batch_sizes.photos = 1;
    const std::string described =
        footprint.proposals == 0
            ? ""
            : fmt::format("{}{} boxes{} at a time",
                          batch_sizes.photos > 1 ? counted(batch_sizes.photos, "photo") + ", " : "", batch_sizes.boxes,
                          WithMasks ? " and " + counted(batch_sizes.masks, "mask") : "");
    const std::size_t uploads =
        resources.gpu != nullptr ? std::min(2 * batch_sizes.photos, 1 + resources.upcoming.size()) : 0;
    batch_sizes.photos = std::min(batch_sizes.photos, 1 + resources.upcoming.size());
    std::int64_t bytes = 0;
    for (const Rect region : regions_of(inputs))
      bytes = std::max(bytes, footprint.tensor_bytes(region.size(), batch_sizes, limits_));
    const std::int64_t photo_bytes = photo->size().area() * Image::channels;
    bytes += static_cast<std::int64_t>(uploads) * photo_bytes;
    // The photos that the CPU searches along with this one may still have to be decoded.
    if (resources.gpu == nullptr && inputs.find(tiles_in) == nullptr)
      bytes += static_cast<std::int64_t>(footprint.side_by_side(resources.upcoming.size()) - 1) * (bytes + photo_bytes);
    return {model_->need(resources, bytes), described};
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    const Photo& photo = inputs[photo_in];
    const Resources& resources = inputs.resources;
    const bool in_tiles = inputs.find(tiles_in) != nullptr;
    const Tiles regions{photo.size(), regions_of(inputs)};
    std::vector<Instances> found;
    std::size_t count = 0;
    std::size_t misplaced = 0;
    for (const Rect region : regions.items) {
      const auto search = [&](const auto& detector, const Resources& given) {
        const auto batch_sizes = model::RcnnBatchSizes::of(given);
        if (in_tiles) return detector.detect({photo, region, limits_, batch_sizes});
        return detector.detect({photo, region, limits_, batch_sizes, given.upcoming, given.cache, this});
      };
      auto [objects, capped, own_misplaced] =
          model_->run(resources, search, [&](const auto& on_gpu, const auto& on_cpu) {
            return model::compare(on_gpu, on_cpu, limits_.min_score, is_exact_);
          });
      misplaced += own_misplaced;
      Instances& own = found.emplace_back(Instances{.photo_size = region.size(), .capped = capped});
      for (auto& [label, score, box, mask] : objects) {
        if (!WithMasks) mask = Mask::from_rect(region.size(), mask::nearest_pixels(box));
        own.items.push_back({static_cast<int>(++count), classes_[label], score, box, std::move(mask)});
      }
      if (count > max_objects_in_photo) {
        throw Error(fmt::format("its tiles hold more than the limit of {} objects", max_objects_in_photo));
      }
    }
    Instances instances = in_tiles ? place_in_photo(regions, std::move(found)) : std::move(found.front());
    if (instances.capped)
      outputs.warnings.push_back(
          fmt::format("more than max_objects ({}) were found; the least sure are left out", limits_.max_objects));
    if (misplaced > 0)
      outputs.warnings.push_back(fmt::format("boxes that are inverted or off the photo are left out: {}", misplaced));
    outputs.set(instances_out, std::move(instances));
  }

 private:
  static std::vector<Rect> regions_of(const Inputs& inputs) {
    const Tiles* tiles = tiles_of(inputs, inputs[photo_in]);
    return tiles != nullptr ? tiles->items : std::vector{Rect::of(inputs[photo_in].size())};
  }

  void expect_fit(Check& check, const model::Detector::Facts& facts) const {
    const auto needed = static_cast<std::size_t>(facts.class_count);
    if (classes_.size() == needed) {
      return expect_same_order(check, classes_param, classes_, without_background(facts.classes, &facts));
    }
    // Taking any first name for the background would shift every class by one without a word.
    check.error(check[classes_param].where(),
                fmt::format("the model has {} besides the background, but {} named ({}); {}", counted(needed, "class"),
                            classes_.size() == 1 ? "1 is" : fmt::format("{} are", classes_.size()), listed(classes_),
                            classes_.size() == needed + 1 ? "if the first is the background, call it `background`"
                                                          : "name each, in the model's order"));
  }

  std::optional<ModelSlot<model::Detector, model::GpuDetector>> model_;
  model::DetectionLimits limits_;
  Names classes_;
  bool is_exact_ = true;
};

Schema schema(std::string type, std::string help, const Port& output) {
  return {
      .type = std::move(type),
      .help = std::move(help),
      .inputs = {photo_in, tiles_in},
      .outputs = {output},
      .params = {model_param, card_param, classes_param, min_score_param, max_objects_param, iou_param, size_param,
                 precision_param, calibration_param, proposals_param},
  };
}

}  // namespace

Step mask_detect() {
  return Step::of<Detect<true>>(schema(
      "mask_detect", "Finds objects and their masks with a Mask R-CNN or another segmentation model.", instances_out));
}

Step box_detect() {
  return Step::of<Detect<false>>(schema("box_detect",
                                        "Finds objects with any detector. Each mask is the object's box, filled.",
                                        Output(instances_out).providing(trait::boxes_only)));
}

}  // namespace velours::steps
