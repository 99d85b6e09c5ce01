// A detector's input, made as its own library would make it.
#pragma once

#include <array>
#include <optional>

#include "mask/host_device.hpp"
#include "velours/image.hpp"

namespace velours {

using Rgb = std::array<float, 3>;

/// Libraries round a photo's new sides each in their own way, and one row more or less moves every score.
enum class Rounding { torchscript, torchvision, transformers };

/// From a channel's value, 0 to 255, to a network's input.
struct Normaliser {
  float mean[Image::channels] = {};
  float deviation[Image::channels] = {1, 1, 1};

  static Normaliser of(const Rgb& means, const Rgb& deviations) {
    return {{means[0], means[1], means[2]}, {deviations[0], deviations[1], deviations[2]}};
  }

  VELOURS_HOST_DEVICE float operator()(float value, int channel) const {
    return (value / 255 - mean[channel]) / deviation[channel];
  }
};

/// The two source pixels around one target pixel's centre.
struct Neighbours {
  std::ptrdiff_t low = 0;
  std::ptrdiff_t high = 0;
  float high_weight = 0;

  VELOURS_HOST_DEVICE static Neighbours of(int pixel, int source_pixels, int target_pixels) {
    const float step = static_cast<float>(source_pixels) / static_cast<float>(target_pixels);
    const float position = greater(step * (static_cast<float>(pixel) + 0.5F) - 0.5F, 0.0F);
    const int before = lesser(static_cast<int>(position), source_pixels - 1);
    return {before, lesser(before + 1, source_pixels - 1), position - static_cast<float>(before)};
  }

  [[nodiscard]] VELOURS_HOST_DEVICE float blend(float low_value, float high_value) const {
    return low_value * (1 - high_weight) + high_value * high_weight;
  }
};

struct InputTransform {
  int min_size = 0;
  int max_size = 0;
  std::optional<Size> fixed_size = {};
  int size_divisible = 1;
  Normaliser normalise = {};
  /// What the photo is fitted into. It is padded to that, or with a `size_divisible` only as far as need be.
  std::optional<Size> letterbox = {};
  Rounding rounding = Rounding::torchscript;

  [[nodiscard]] Size resized(Size photo) const;
  [[nodiscard]] Size padded(Size resized) const;

  /// Writes `photo` at the size `resized` and normalised, with zeros up to the padded size, as rows of RGB floats.
  /// It samples the bytes directly: no float copy of the photo is made.
  void apply(const Image& photo, Size resized, float* out) const;
};

/// For a first run, which can resize it to any size.
Image black_pixel();

}  // namespace velours
