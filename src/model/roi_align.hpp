#pragma once

#include <span>

#include "velours/geometry.hpp"

namespace velours::model {

/// One level of a feature pyramid, by row, then column, then channel.
struct FeatureMap {
  const float* values = nullptr;
  Size size;
  int channels = 0;
  int level = 0;  ///< A cell is 2^level pixels of the input wide.
};

/// torchvision's MultiScaleRoIAlign, which is not `aligned`.
struct RoiAlign {
  Size bins;
  int sampling_ratio = 0;  ///< Samples along a bin's side; 0 or less for one per cell.
  float canonical_scale = 224;
  float canonical_level = 4;

  /// Writes each box's features by row, then column, then channel. The maps are finest first, with equal channels.
  void pool(std::span<const FeatureMap> maps, std::span<const Box> boxes, float* out) const;
};

}  // namespace velours::model
