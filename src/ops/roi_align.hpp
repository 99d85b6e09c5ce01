#pragma once

#include <span>

#include "ops/boxes.hpp"
#include "ops/conv/layer.hpp"

namespace velours {

/// One level of a feature pyramid, by row, then column, then channel.
struct FeatureMap {
  const float* values = nullptr;
  Size size;
  int channels = 0;
  int level = 0;  ///< A cell is 2^level pixels of the input wide.
};

/// How one side of a box is cut into bins, in cells of a feature map.
struct BinAxis {
  float start = 0;
  float bin_length = 0;
  int samples = 0;  ///< In each bin.
  int cells = 0;

  /// Calls `tap(cell, weight)` for the cells around each of the bin's samples.
  template <class Tap>
  VELOURS_HOST_DEVICE void for_each_tap(int bin, Tap tap) const {
    const auto count = static_cast<float>(samples);
    const float bin_start = start + static_cast<float>(bin) * bin_length;
    for (int sample = 0; sample < samples; ++sample) {
      const float position = bin_start + (static_cast<float>(sample) + 0.5F) * bin_length / count;
      if (position < -1 || position > static_cast<float>(cells)) continue;
      const float inside = lesser(greater(position, 0.0F), static_cast<float>(cells - 1));
      const int low = static_cast<int>(inside);
      const float high_weight = inside - static_cast<float>(low);
      tap(low, (1 - high_weight) / count);
      if (high_weight > 0) tap(low + 1, high_weight / count);
    }
  }
};

/// torchvision's MultiScaleRoIAlign, which is not `aligned`.
struct RoiAlign {
  Size bins;
  int sampling_ratio = 0;  ///< Samples along a bin's side; 0 or less for one per cell.
  float canonical_scale = 224;
  float canonical_level = 4;

  /// Equation 1 of the FPN paper. In a pyramid that skips a level the index can be past the last map, and torchvision
  /// then leaves zeros.
  [[nodiscard]] VELOURS_HOST_DEVICE int map_for(Box box, int finest_level, int coarsest_level) const {
    const float level = floorf(canonical_level + log2f(sqrtf(area_of(box)) / canonical_scale) + 1e-6F);
    const auto finest = static_cast<float>(finest_level);
    return static_cast<int>(greater(finest, lesser(level, static_cast<float>(coarsest_level))) - finest);
  }

  [[nodiscard]] VELOURS_HOST_DEVICE BinAxis axis(float low, float high, int level, int bin_count, int cells) const {
    const float start = ldexpf(low, -level);
    const float bin_length = greater(ldexpf(high, -level) - start, 1.0F) / static_cast<float>(bin_count);
    return {start, bin_length, sampling_ratio > 0 ? sampling_ratio : static_cast<int>(ceilf(bin_length)), cells};
  }

  /// Writes each box's features by row, then column, then channel. The maps are finest first, with equal channels.
  void pool(std::span<const FeatureMap> maps, std::span<const ScoredBox> boxes, void* out,
            conv::Format format = {}) const;
};

}  // namespace velours
