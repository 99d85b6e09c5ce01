#include "models/classifier.hpp"

#include <ATen/ops/zeros.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "base/text.hpp"
#include "device/torch/torch_call.hpp"
#include "models/footprint.hpp"
#include "models/interface/tensors.hpp"
#include "models/open_model.hpp"
#include "models/resize_crops.hpp"

namespace velours::model {
namespace {

constexpr int imagenet_size = 224;

/// A probe's picture. LibTorch's generator is the host's, and is left alone.
Image noise(int size, unsigned brightest) {
  std::minstd_rand random(brightest);
  return Image::make({size, size}, [&](std::uint8_t* bytes) {
    std::generate_n(bytes, size * size * Image::channels,
                    [&] { return static_cast<std::uint8_t>(random() % brightest); });
  });
}

/// The sizes that networks are made for, by their distance from `wanted`. The model's own goes first.
std::vector<int> sizes_to_try(int wanted, std::optional<int> own) {
  std::vector sizes{227, 260, 299, 300, 331, 380, 518};
  for (int size = 4; size <= 640; size += size < 64 ? 4 : size < 320 ? 8 : 32) sizes.push_back(size);
  std::ranges::stable_sort(sizes, {}, [&](int size) { return std::abs(size - wanted); });
  if (own) sizes.insert(sizes.begin(), *own);
  return sizes;
}

/// A file from elsewhere may have any preprocessing, and a wrong guess would give wrong classes without a word.
void expect_preprocessing(const ModelCard& card, const ModelSource& source, const ClassifierOptions& options) {
  std::vector<std::string> missing;
  if (!options.size && !card.size && !card.input_size) missing.emplace_back("size");
  if (!options.mean && !card.mean) missing.emplace_back("mean");
  if (!options.deviation && !card.deviation) missing.emplace_back("std");
  if (missing.empty()) return;
  throw Error(fmt::format(
      "it does not say how to prepare its image; give {} in the step, in a `card`, or in {} beside a local file",
      listed(missing), source.usual_card().filename().string()));
}

bool are_probabilities(const at::Tensor& scores, float rounding) {
  return scores.min().item<float>() >= 0 && scores.sum(1).sub(1).abs().max().item<float>() < rounding;
}

}  // namespace

class Classifier::Parts {
 public:
  Parts(const ModelFile& file, const ModelSource& source, const ClassifierOptions& options)
      : card(file.card()),
        file_facts(file.facts()),
        size_(options.size.value_or(
            card.size.value_or(card.input_size ? std::min(card.input_size->height, max_crop_size) : imagenet_size))),
        normalise_(Normaliser::of(options.mean.value_or(card.mean.value_or(imagenet_mean)),
                                  options.deviation.value_or(card.deviation.value_or(imagenet_deviation)))),
        descriptors_(options.descriptors),
        is_exact_(options.precision == Precision::fp32 && options.calibration.empty()) {
    if (card.detector || file.has("roi_heads") || file.has("anchor_generator"))
      throw Error("it is a detector, not a classifier");
    if (!card.assumes_imagenet) expect_preprocessing(card, source, options);
    const at::Tensor probes = resize_crops(std::array{noise(size_, 256), noise(size_, 64)}, {size_, size_}, normalise_);
    const at::Tensor alone = choose_layout(file, options, probes.narrow(0, 0, 1));
    label_count = extent(alone, 1);
    if (label_count < 2) throw Error("it has one output; a classifier needs one for each class");
    expect_finite(values_of(alone));
    expect_steady(probes, alone);
    footprint.weight_bytes = network_->weight_bytes();
    footprint.bytes_per_crop = peak_tensor_bytes([&] { std::ignore = run(probes.narrow(0, 0, 1).clone()); });
    gives_probabilities_ =
        options.gives_probabilities.value_or(card.gives_probabilities.value_or(are_probabilities(alone, rounding())));
  }

  void move_to(Gpu& device) {
    gpu = &device;
    network_ = network_->on(device);
    std::ignore = predict(as_channels_first(at::zeros({1, size_, size_, Image::channels}, floats_on(device))));
  }

  [[nodiscard]] std::vector<Prediction> classify(const Photo& photo, std::span<const Crop> crops,
                                                 std::size_t batch_size) const {
    std::vector<Prediction> predictions;
    for (const auto batch : batches_of(crops, batch_size)) {
      const at::Tensor input = card.centre_crop ? centre_crops(gpu, photo, batch, size_, *card.centre_crop, normalise_)
                                                : resize_crops(gpu, photo, batch, {size_, size_}, normalise_);
      std::ranges::move(predict(input), std::back_inserter(predictions));
    }
    return predictions;
  }

  ModelCard card;
  FileFacts file_facts;
  int label_count = 0;
  Footprint footprint;
  Gpu* gpu = nullptr;

 private:
  struct Answer {
    at::Tensor scores;
    at::Tensor descriptors;
  };

  /// How far the number format alone can move an output, as a fraction.
  [[nodiscard]] float rounding() const { return is_exact_ ? 1e-3F : 3e-2F; }

  [[nodiscard]] std::vector<std::vector<float>> rows_on_host(const at::Tensor& matrix) const {
    const std::vector<float> values = on_host(gpu, matrix);
    expect_finite(values);
    std::vector<std::vector<float>> rows;
    for (const auto row : batches_of<float>(values, matrix.size(1))) rows.emplace_back(row.begin(), row.end());
    return rows;
  }

  [[nodiscard]] std::vector<Prediction> predict(const at::Tensor& input) const {
    const auto [scores, descriptors] = run(input);
    auto probabilities = rows_on_host(gives_probabilities_ ? scores : scores.softmax(1));
    auto described = descriptors_ ? rows_on_host(descriptors) : decltype(probabilities)(probabilities.size());
    std::vector<Prediction> predictions(probabilities.size());
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      predictions[i] = {std::move(probabilities[i]), std::move(described.at(i))};
    }
    return predictions;
  }

  [[nodiscard]] Answer run(const at::Tensor& input) const {
    const c10::InferenceMode inference;
    const auto outputs = network_->run({(card.is_grey ? as_grey(input) : input).contiguous(layout_)}).values;
    const at::Tensor& scores = outputs.front();
    if (scores.dim() < 2 || scores.size(0) != input.size(0) || scores.numel() != scores.size(0) * scores.size(1)) {
      throw Error(fmt::format("its output has the shape [{}], not [crops, classes]", fmt::join(scores.sizes(), ", ")));
    }
    return {plain(scores.flatten(1)), descriptors_ ? plain(outputs.back().flatten(1)) : at::Tensor()};
  }

  /// Channels-last is faster, but a network that calls `view` on its feature maps cannot take it.
  at::Tensor choose_layout(const ModelFile& file, const ClassifierOptions& options, const at::Tensor& probe) {
    for (const bool channels_last : {true, false}) {
      network_ =
          file.network("", {options.precision, channels_last, descriptors_, /*consume=*/false, options.calibration});
      layout_ = channels_last ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
      try {
        return torch_call([&] { return run(probe).scores; });
      } catch (const OutOfMemory&) {
        throw;
      } catch (const Error& error) {
        if (channels_last) continue;
        const std::optional<int> size = nearest_size();
        throw Error(fmt::format(
            "it fails on an RGB crop of {0}×{0} ({1}); {2}", size_, error.what(),
            size ? fmt::format("the nearest size that it takes is {}", *size) : "set size to what it was trained on"));
      }
    }
    return {};
  }

  [[nodiscard]] std::optional<int> nearest_size() const {
    for (const int size : sizes_to_try(size_, card.size)) {
      if (succeeds([&] { std::ignore = run(at::zeros({1, Image::channels, size, size})); })) return size;
    }
    return std::nullopt;
  }

  /// A model that was traced in training mode keeps its dropout and its batch statistics.
  void expect_steady(const at::Tensor& probes, const at::Tensor& alone) {
    at::Tensor again;
    if (!succeeds([&] { again = run(probes).scores; })) {  // a trace can fix the batch size
      footprint.largest_batch = 1;
      again = run(probes.narrow(0, 0, 1)).scores;
    }
    const float tolerance = rounding() * std::max(1e-2F, alone.abs().max().item<float>());
    if (again[0].sub(alone[0]).abs().max().item<float>() > tolerance) {
      throw Error("its answer for one crop changes from call to call; call model.eval() before tracing it");
    }
  }

  int size_;
  Normaliser normalise_;
  bool descriptors_;
  bool is_exact_;
  bool gives_probabilities_ = false;
  at::MemoryFormat layout_ = at::MemoryFormat::ChannelsLast;
  std::shared_ptr<const Network> network_;
};

Classifier::Classifier(const ModelSource& source, const ClassifierOptions& options)
    : parts_(model_call([&] { return std::make_shared<const Parts>(*open_model(source), source, options); })) {}

Classifier::Classifier(const Classifier& model, Gpu& gpu)
    : parts_(inference_call(gpu, [&] {
        auto parts = std::make_shared<Parts>(*model.parts_);
        parts->move_to(gpu);
        return parts;
      })) {}

const ModelCard& Classifier::card() const { return parts_->card; }

const FileFacts& Classifier::file_facts() const { return parts_->file_facts; }

const Classifier::Footprint& Classifier::footprint() const { return parts_->footprint; }

int Classifier::label_count() const { return parts_->label_count; }

std::vector<Prediction> Classifier::classify(const Photo& photo, std::span<const Crop> crops,
                                             std::size_t batch_size) const {
  const auto work = [&] { return parts_->classify(photo, crops, batch_size); };
  return parts_->gpu != nullptr ? inference_call(*parts_->gpu, work) : inference_call(work);
}

}  // namespace velours::model
