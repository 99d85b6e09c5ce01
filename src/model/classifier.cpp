#include "model/classifier.hpp"

#include <ATen/ops/_upsample_bilinear2d_aa.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/tensor.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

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

std::vector<float> row(const at::Tensor& matrix, int index) {
  const auto values = finite_values(matrix[index]);
  return {values.begin(), values.end()};
}

bool are_probabilities(const at::Tensor& scores) {
  return scores.min().item<float>() >= 0 && scores.sum(1).sub(1).abs().max().item<float>() < 1e-3F;
}

}  // namespace

class Classifier::Parts {
 public:
  Parts(const Script& script, const ClassifierOptions& options)
      : card(script.card()),
        size_(options.size.value_or(card.size.value_or(imagenet_size))),
        mean_(per_channel(options.mean.value_or(card.mean.value_or(imagenet_mean)))),
        deviation_(per_channel(options.deviation.value_or(card.deviation.value_or(imagenet_deviation)))),
        descriptors_(options.descriptors) {
    if (script.has("roi_heads") || script.has("anchor_generator")) throw Error("it is a detector, not a classifier");
    const std::vector probes{stretch(noise(size_, 256), size_), stretch(noise(size_, 64), size_)};
    const at::Tensor alone = choose_layout(script, probes[0]);
    label_count = extent(alone, 1);
    if (label_count < 2) throw Error("it has one output; a classifier needs one for each class");
    std::ignore = finite_values(alone);
    expect_steady(probes, alone);
    gives_probabilities_ =
        options.gives_probabilities.value_or(card.gives_probabilities.value_or(are_probabilities(alone)));
  }

  [[nodiscard]] std::vector<Prediction> classify(std::size_t count,
                                                 const std::function<Image(std::size_t)>& crop) const {
    std::vector<Prediction> predictions;
    while (predictions.size() < count) {
      std::vector<at::Tensor> batch(std::min(batch_size_, count - predictions.size()));
      for (std::size_t i = 0; i < batch.size(); ++i) batch[i] = stretch(crop(predictions.size() + i), size_);
      const auto [scores, descriptors] = run(batch);
      const at::Tensor probabilities = gives_probabilities_ ? scores : scores.softmax(1);
      for (int i = 0; i < std::ssize(batch); ++i) {
        predictions.push_back({row(probabilities, i), descriptors_ ? row(descriptors, i) : std::vector<float>()});
      }
    }
    return predictions;
  }

  ModelCard card;
  int label_count = 0;

 private:
  struct Answer {
    at::Tensor scores;
    at::Tensor descriptors;
  };

  static at::Tensor per_channel(const Rgb& values) {
    return at::tensor(at::ArrayRef<float>(values)).view({1, Image::channels, 1, 1});
  }

  [[nodiscard]] Answer run(at::TensorList crops) const {
    const c10::InferenceMode inference;
    const at::Tensor input = at::cat(crops).to(at::kFloat).div_(255).sub_(mean_).div_(deviation_);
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
      network_ = script.network("", {.channels_last = channels_last, .with_descriptor = descriptors_});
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
  void expect_steady(at::TensorList probes, const at::Tensor& alone) {
    at::Tensor again;
    try {
      again = torch_call([&] { return run(probes).scores; });
    } catch (const OutOfMemory&) {
      throw;
    } catch (const Error&) {  // a trace can fix the batch size
      batch_size_ = 1;
      again = run(probes[0]).scores;
    }
    const float tolerance = 1e-3F * std::max(1e-2F, alone.abs().max().item<float>());
    if (again[0].sub(alone[0]).abs().max().item<float>() > tolerance) {
      throw Error("its answer for one crop changes from call to call; call model.eval() before tracing it");
    }
  }

  int size_;
  at::Tensor mean_;
  at::Tensor deviation_;
  bool descriptors_;
  bool gives_probabilities_ = false;
  std::size_t batch_size_ = 16;
  at::MemoryFormat layout_ = at::MemoryFormat::ChannelsLast;
  Network network_;
};

Classifier::Classifier(const std::filesystem::path& file, const ClassifierOptions& options)
    : parts_(torch_call([&] { return std::make_shared<const Parts>(Script(file), options); })) {}

const ModelCard& Classifier::card() const { return parts_->card; }

int Classifier::label_count() const { return parts_->label_count; }

std::vector<Prediction> Classifier::classify(std::size_t count, const std::function<Image(std::size_t)>& crop) const {
  return inference_call([&] { return parts_->classify(count, crop); });
}

}  // namespace velours::model
