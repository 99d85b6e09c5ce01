// A detector's input, made as a scripted GeneralizedRCNNTransform makes it.
#pragma once

#include <optional>

#include "model/card.hpp"
#include "velours/image.hpp"

namespace velours::model {

struct InputTransform {
  int min_size = 0;
  int max_size = 0;
  std::optional<Size> fixed_size = {};
  int size_divisible = 1;
  Rgb mean = {};
  Rgb deviation = {};

  [[nodiscard]] Size resized(Size photo) const;
  [[nodiscard]] Size padded(Size resized) const;

  /// Writes `photo` at the size `resized` and normalised, with zeros up to the padded size, as rows of RGB floats.
  /// It samples the bytes directly: no float copy of the photo is made.
  void apply(const Image& photo, Size resized, float* out) const;
};

}  // namespace velours::model
