#include <fmt/format.h>

#include "base/text.hpp"
#include "models/classifier.hpp"
#include "steps/checks.hpp"
#include "steps/model_slot.hpp"
#include "steps/precision.hpp"
#include "steps/steps.hpp"
#include "velours/instances.hpp"
#include "velours/photo.hpp"

namespace velours::steps {
namespace {

const Input<Crops> crops_in{"crops", "The crops to classify."};
const Input<Photo> photo_in{"photo", "The photo that they view."};
const Output<Labels> labels_out{"labels", "Each crop's probability for each class."};

const Param model_param{.name = "model",
                        .shape = Shape::file(),
                        .help = "An image classifier, as TorchScript, ONNX or .pt2.",
                        .required = true,
                        .loading_factor = 2};
const Param classes_param{
    "classes", class_list_shape(),
    "The class names in the model's order, or a file with one a line. By default the model's own."};
const Param size_param{"size", Shape::integer(1, model::max_crop_size),
                       "Each crop is resized to a square of this side. By default the model's own, or 224."};
const Param mean_param{"mean", Shape::list(Shape::number()),
                       "Taken from red, green and blue, which run from 0 to 1. By default the model's own, or "
                       "ImageNet's."};
const Param std_param{"std", Shape::list(Shape::number(1e-6)),
                      "What they are then divided by. By default the model's own, or ImageNet's."};
const Param outputs_param{"outputs", Shape::choice({"auto", "logits", "probabilities"}),
                          "What the model returns. `auto` takes outputs that sum to 1 for probabilities.", "auto"};
const Param descriptors_param{"descriptors", Shape::flag(), "Also give the input of the model's last linear layer.",
                              false};

std::optional<Rgb> per_channel(Check& check, const Param& param) {
  const auto& items = check[param].items();
  if (!check[param]) return std::nullopt;
  if (items.size() != 1 && items.size() != 3) {
    check.error(check[param].where(), fmt::format("{} needs three numbers, or one for all channels", param.name));
    return std::nullopt;
  }
  const auto channel = [&](std::size_t c) { return static_cast<float>(items[c % items.size()].number(1)); };
  return Rgb{channel(0), channel(1), channel(2)};
}

model::ClassifierOptions read_options(Check& check) {
  const std::string& outputs = check[outputs_param].text();
  return {
      .size = check[size_param] ? std::optional(check[size_param].integer()) : std::nullopt,
      .mean = per_channel(check, mean_param),
      .deviation = per_channel(check, std_param),
      .gives_probabilities = outputs == "auto" ? std::nullopt : std::optional(outputs == "probabilities"),
      .descriptors = check[descriptors_param].flag(),
      .precision = precision_of(check),
      .calibration = calibration_of(check),
  };
}

class Classify : public PhotoStep {
 public:
  explicit Classify(Check& check) : is_exact_(precision_of(check) == model::Precision::fp32) {
    const model::ClassifierOptions options = read_options(check);
    std::optional<model::Classifier> loaded;
    load_file(check, check[model_param], [&](const std::filesystem::path& file) {
      loaded = model_.emplace(check, file, options).on_host();
      if (loaded->file_facts().can_be_tuned) check.own_traits().others[tunable_trait] = Tunable{absolute(file)};
      describe_model(check, file, "", {&size_param});
    });

    Traits traits{.origin = check.traits(crops_in).origin};
    if (const auto names = class_list(check, classes_param, loaded ? &loaded->card().classes : nullptr)) {
      for (const std::string& name : *names) class_of_output_.push_back(add_once(classes_, name));
      traits.classes = classes_;
      if (loaded) expect_fit(check, *loaded, *names);
    }
    check.declare(labels_out, traits);
  }

  void open(const Resources& resources) override {
    if (resources.gpu != nullptr) model_->on(*resources.gpu);
  }

  bool leave_gpu() override { return model_->leave_gpu(); }

  [[nodiscard]] MemoryNeed need(const Inputs& inputs) const override {
    const Resources& resources = inputs.resources;
    const Crops* crops = inputs.find(crops_in);
    if (crops == nullptr) return {resources.gpu != nullptr ? model_->need(resources, 0) : 0};
    const std::size_t batch = batch_size(resources);
    const std::string described = counted(batch, "crop") + " at a time";
    if (crops->items.empty()) return {0, described};
    // Resizing on the CPU makes two copies of a crop, one of them with a fourth channel.
    const auto area = [](const Crop& crop) { return crop.rect.size().area(); };
    const std::int64_t resizing = resources.gpu != nullptr ? 0 : 7 * area(std::ranges::max(crops->items, {}, area));
    const std::int64_t network = static_cast<std::int64_t>(batch) * model_->footprint().bytes_per_crop;
    return {model_->need(resources, std::max(resizing, network)), described};
  }

  void run(const Inputs& inputs, Outputs& outputs) override {
    const std::vector<Crop>& crops = inputs[crops_in].items;
    std::vector<model::Prediction> predictions;
    if (!crops.empty()) {
      const auto ask = [&](const model::Classifier& classifier, const Resources& given) {
        return classifier.classify(inputs[photo_in], crops, batch_size(given));
      };
      predictions = model_->run(inputs.resources, ask, [&](const auto& on_gpu, const auto& on_cpu) {
        return model::compare(on_gpu, on_cpu, is_exact_);
      });
    }

    Labels labels{classes_};
    for (std::size_t i = 0; i < crops.size(); ++i) {
      std::vector<float> probabilities(classes_.size());
      for (std::size_t output = 0; output < class_of_output_.size(); ++output) {
        probabilities[class_of_output_[output]] += predictions[i].probabilities.at(output);
      }
      labels.items.push_back({crops[i].instance_id, std::move(probabilities), std::move(predictions[i].descriptor)});
    }
    outputs.set(labels_out, std::move(labels));
  }

 private:
  [[nodiscard]] std::size_t batch_size(const Resources& resources) const {
    return resources.piece(model_->footprint().largest_batch);
  }

  static void expect_fit(Check& check, const model::Classifier& loaded, const Names& names) {
    if (std::ssize(names) == loaded.label_count()) {
      return expect_same_order(check, classes_param, names, loaded.card().classes);
    }
    check.error(check[classes_param].where(),
                fmt::format("the model has {} outputs, but the list has {} ({}); name each, in the model's order",
                            loaded.label_count(), counted(names.size(), "class"), listed(names)));
  }

  std::optional<ModelSlot<model::Classifier, model::Classifier>> model_;
  bool is_exact_;
  Names classes_;
  std::vector<std::size_t> class_of_output_;  // outputs of one name are one class
};

}  // namespace

Step classify() {
  return Step::of<Classify>({
      .type = "classify",
      .help = "Asks a classifier what each crop shows.",
      .inputs = {crops_in, photo_in},
      .outputs = {labels_out},
      .params = {model_param, card_param, classes_param, size_param, mean_param, std_param, outputs_param,
                 descriptors_param, precision_param, calibration_param},
      .known_as = {"thcl"},
  });
}

}  // namespace velours::steps
