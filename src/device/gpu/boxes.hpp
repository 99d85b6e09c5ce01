// A detector's boxes on a GPU. Only their number comes down.
#pragma once

#include "device/gpu/array.hpp"
#include "ops/proposals.hpp"
#include "ops/roi_align.hpp"

namespace velours::gpu {

using Boxes = Array<ScoredBox>;

/// As velours::box_nms, passing over rejected boxes. The others are in `groups` groups of at most `largest_group`.
Boxes box_nms(Gpu& gpu, const Boxes& boxes, int groups, std::size_t largest_group, double max_iou, std::size_t limit);

/// As RoiAlign::pool. `maps` is on the host, and their values, `boxes` and `out` are on the GPU.
void pool_boxes(Gpu& gpu, const RoiAlign& align, const std::vector<FeatureMap>& maps, std::span<const ScoredBox> boxes,
                float* out);

/// As velours::Proposer, for scores that are on the GPU.
class Proposer {
 public:
  Proposer(Gpu& gpu, velours::Proposer settings);

  [[nodiscard]] Boxes propose(std::span<const LevelScores> levels, Size resized, Size padded) const;

 private:
  Gpu& gpu_;
  velours::Proposer settings_;
  std::vector<Array<Box>> cell_anchors_;
};

}  // namespace velours::gpu
