#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/gpu.hpp"
#include "models/interface/calibration.hpp"
#include "models/interface/card.hpp"
#include "models/interface/source.hpp"
#include "velours/instances.hpp"

namespace velours::model {

/// What is left out comes from the model's card. For TorchScript it then comes from ImageNet's conventions.
struct ClassifierOptions {
  std::optional<int> size = {};
  std::optional<Rgb> mean = {};
  std::optional<Rgb> deviation = {};
  std::optional<bool> gives_probabilities = {};  ///< Probed if the card does not say either.
  bool descriptors = false;
  Precision precision = Precision::fp32;
  Calibration calibration = {};  ///< As in NetworkOptions.
};

struct Prediction {
  std::vector<float> probabilities;
  std::vector<float> descriptor;
};

/// Any image classifier. Copies share the weights, and threads may share a copy.
class Classifier {
 public:
  /// What its tensors take, as measured on its first run.
  struct Footprint {
    std::int64_t weight_bytes = 0;
    std::int64_t bytes_per_crop = 0;
    std::size_t largest_batch = 16;
  };

  /// Runs the model. Throws Error with the reason if it is no classifier, or if its answers depend on the batch.
  Classifier(const ModelSource& source, const ClassifierOptions& options);

  /// A copy on one session's GPU, where it has run once.
  Classifier(const Classifier& model, Gpu& gpu);

  [[nodiscard]] const ModelCard& card() const;
  [[nodiscard]] const FileFacts& file_facts() const;
  [[nodiscard]] int label_count() const;
  [[nodiscard]] const Footprint& footprint() const;

  [[nodiscard]] std::vector<Prediction> classify(const Photo& photo, std::span<const Crop> crops,
                                                 std::size_t batch_size) const;

 private:
  class Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace velours::model
