#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "model/card.hpp"
#include "velours/image.hpp"

namespace velours::model {

/// What is left out comes from the model's card, then from ImageNet's conventions.
struct ClassifierOptions {
  std::optional<int> size = {};
  std::optional<Rgb> mean = {};
  std::optional<Rgb> deviation = {};
  std::optional<bool> gives_probabilities = {};  ///< Probed if the card does not say either.
  bool descriptors = false;
};

struct Prediction {
  std::vector<float> probabilities;
  std::vector<float> descriptor;
};

/// Any TorchScript image classifier. Copies share the weights, and threads may share a copy.
class Classifier {
 public:
  /// Runs the model. Throws Error with the reason if it is no classifier, or if its answers depend on the batch.
  Classifier(const std::filesystem::path& file, const ClassifierOptions& options);

  [[nodiscard]] const ModelCard& card() const;
  [[nodiscard]] int label_count() const;

  /// Asks for one crop at a time, so that only their resized copies are held together.
  [[nodiscard]] std::vector<Prediction> classify(std::size_t count,
                                                 const std::function<Image(std::size_t)>& crop) const;

 private:
  class Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace velours::model
