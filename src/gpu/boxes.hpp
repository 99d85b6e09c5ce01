// A detector's boxes on a GPU. Only their number comes down.
#pragma once

#include "gpu/array.hpp"
#include "model/proposals.hpp"

namespace velours::gpu {

using Boxes = Array<model::ScoredBox>;

/// As model::box_nms, passing over rejected boxes. The others are in `groups` groups of at most `largest_group`.
Boxes box_nms(Gpu& gpu, const Boxes& boxes, int groups, std::size_t largest_group, double max_iou, std::size_t limit);

/// As model::Proposer, for scores that are on the GPU.
class Proposer {
 public:
  Proposer(Gpu& gpu, model::Proposer settings);

  [[nodiscard]] Boxes propose(std::span<const model::LevelScores> levels, Size resized, Size padded) const;

 private:
  Gpu& gpu_;
  model::Proposer settings_;
  std::vector<Array<Box>> cell_anchors_;
};

}  // namespace velours::gpu
