#include "model/classifier.hpp"

#include <ATen/ops/_upsample_bilinear2d_aa.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/tensor.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "gpu/array.hpp"
#include "gpu/pixels.hpp"
#include "model/footprint.hpp"
#include "model/script.hpp"
#include "model/tensors.hpp"
#include "model/torch_call.hpp"

namespace velours::model {
namespace {

constexpr int imagenet_size = 224;
constexpr Rgb imagenet_mean{0.485F, 0.456F, 0.406F};
constexpr Rgb imagenet_deviation{0.229F, 0.224F, 0.225F};

/// 1×3×size×size bytes, as torchvision's Resize with antialiasing gives them.
at::Tensor stretch(const Image& crop, int size) {
  const auto [width, height] = crop.size();
  const at::Tensor view = at::from_blob(const_cast<std::uint8_t*>(crop.row(0)), {1, height, width, Image::channels},
                                        {height * crop.stride(), crop.stride(), Image::channels, 1}, at::kByte);
  return at::_upsample_bilinear2d_aa(as_channels_first(view.contiguous()), {size, size}, /*align_corners=*/false);
}

/// A probe's picture. LibTorch's generator is the host's, and is left alone.
Image noise(int size, unsigned brightest) {
  std::minstd_rand random(brightest);
  return Image::make({size, size}, [&](std::uint8_t* bytes) {
    std::generate_n(bytes, size * size * Image::channels,
                    [&] { return static_cast<std::uint8_t>(random() % brightest); });
  });
}

bool are_probabilities(const at::Tensor& scores, float rounding) {
  return scores.min().item<float>() >= 0 && scores.sum(1).sub(1).abs().max().item<float>() < rounding;
}

}  // namespace

class Classifier::Parts {
 public:
  Parts(const Script& script, const ClassifierOptions& options)
      : card(script.card()),
        size_(options.size.value_or(card.size.value_or(imagenet_size))),
        normalise_(Normaliser::of(options.mean.value_or(card.mean.value_or(imagenet_mean)),
                                  options.deviation.value_or(card.deviation.value_or(imagenet_deviation)))),
        descriptors_(options.descriptors),
        precision_(options.precision) {
    if (script.has("roi_heads") || script.has("anchor_generator")) throw Error("it is a detector, not a classifier");
    const at::Tensor probes = normalised({stretch(noise(size_, 256), size_), stretch(noise(size_, 64), size_)});
    const at::Tensor alone = choose_layout(script, probes.narrow(0, 0, 1));
    label_count = extent(alone, 1);
    if (label_count < 2) throw Error("it has one output; a classifier needs one for each class");
    expect_finite(values_of(alone));
    expect_steady(probes, alone);
    footprint.weight_bytes = network_.weight_bytes();
    footprint.bytes_per_crop = peak_tensor_bytes([&] { std::ignore = run(probes.narrow(0, 0, 1).clone()); });
    gives_probabilities_ =
        options.gives_probabilities.value_or(card.gives_probabilities.value_or(are_probabilities(alone, rounding())));
  }

  void move_to(Gpu& device) {
    gpu = &device;
    network_ = network_.on(device);
    std::ignore = predict(as_channels_first(room_on_gpu(1).zero_()));
  }

  [[nodiscard]] std::vector<Prediction> classify(const Photo& photo, std::span<const Crop> crops,
                                                 std::size_t batch_size) const {
    std::vector<Prediction> predictions;
    for (const auto batch : batches_of(crops, batch_size)) {
      std::ranges::move(predict(input_for(photo, batch)), std::back_inserter(predictions));
    }
    return predictions;
  }

  ModelCard card;
  int label_count = 0;
  Footprint footprint;
  Gpu* gpu = nullptr;

 private:
  struct Answer {
    at::Tensor scores;
    at::Tensor descriptors;
  };

  /// How far the number format alone can move an output, as a fraction.
  [[nodiscard]] float rounding() const { return precision_ == Precision::fp32 ? 1e-3F : 3e-2F; }

  [[nodiscard]] at::Tensor normalised(at::TensorList crops) const {
    const auto per_channel = [](at::ArrayRef<float> values) { return at::tensor(values).view({1, -1, 1, 1}); };
    return at::cat(crops)
        .to(at::kFloat)
        .div_(255)
        .sub_(per_channel(normalise_.mean))
        .div_(per_channel(normalise_.deviation));
  }

  [[nodiscard]] at::Tensor room_on_gpu(std::int64_t crops) const {
    return at::empty({crops, size_, size_, Image::channels}, floats_on(*gpu));
  }

  [[nodiscard]] at::Tensor input_for(const Photo& photo, std::span<const Crop> crops) const {
    if (gpu != nullptr) {
      const at::Tensor input = room_on_gpu(std::ssize(crops));
      gpu::stretch_crops(*gpu, photo, crops, size_, normalise_, input.mutable_data_ptr<float>());
      return as_channels_first(input);
    }
    std::vector<at::Tensor> stretched;
    for (const Crop& crop : crops) stretched.push_back(stretch(crop_pixels(photo.pixels(), crop), size_));
    return normalised(stretched);
  }

  [[nodiscard]] std::vector<std::vector<float>> rows_on_host(const at::Tensor& matrix) const {
    const auto there = values_of(matrix);
    const std::vector<float> values =
        gpu != nullptr ? gpu::download(*gpu, there.data(), there.size()) : std::vector(there.begin(), there.end());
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
    const auto outputs = network_({input.contiguous(layout_)}).values;
    const at::Tensor& scores = outputs.front();
    if (scores.dim() < 2 || scores.size(0) != input.size(0) || scores.numel() != scores.size(0) * scores.size(1)) {
      throw Error(fmt::format("its output has the shape [{}], not [crops, classes]", fmt::join(scores.sizes(), ", ")));
    }
    return {plain(scores.flatten(1)), descriptors_ ? plain(outputs.back().flatten(1)) : at::Tensor()};
  }

  /// Channels-last is faster, but a network that calls `view` on its feature maps cannot take it.
  at::Tensor choose_layout(const Script& script, const at::Tensor& probe) {
    for (const bool channels_last : {true, false}) {
      network_ = script.network("", {precision_, channels_last, descriptors_});
      layout_ = channels_last ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
      try {
        return torch_call([&] { return run(probe).scores; });
      } catch (const OutOfMemory&) {
        throw;
      } catch (const Error& error) {
        if (channels_last) continue;
        throw Error(fmt::format("it fails on an RGB crop of {0}×{0} ({1}); set size to what it was trained on", size_,
                                error.what()));
      }
    }
    return {};
  }

  /// A model that was traced in training mode keeps its dropout and its batch statistics.
  void expect_steady(const at::Tensor& probes, const at::Tensor& alone) {
    at::Tensor again;
    try {
      again = torch_call([&] { return run(probes).scores; });
    } catch (const OutOfMemory&) {
      throw;
    } catch (const Error&) {  // a trace can fix the batch size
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
  Precision precision_;
  bool gives_probabilities_ = false;
  at::MemoryFormat layout_ = at::MemoryFormat::ChannelsLast;
  Network network_;
};

Classifier::Classifier(const std::filesystem::path& file, const ClassifierOptions& options)
    : parts_(model_call([&] { return std::make_shared<const Parts>(Script(file), options); })) {}

Classifier::Classifier(const Classifier& model, Gpu& gpu)
    : parts_(inference_call(gpu, [&] {
        auto parts = std::make_shared<Parts>(*model.parts_);
        parts->move_to(gpu);
        return parts;
      })) {}

const ModelCard& Classifier::card() const { return parts_->card; }

const Classifier::Footprint& Classifier::footprint() const { return parts_->footprint; }

int Classifier::label_count() const { return parts_->label_count; }

std::vector<Prediction> Classifier::classify(const Photo& photo, std::span<const Crop> crops,
                                             std::size_t batch_size) const {
  const auto work = [&] { return parts_->classify(photo, crops, batch_size); };
  return parts_->gpu != nullptr ? inference_call(*parts_->gpu, work) : inference_call(work);
}

}  // namespace velours::model
