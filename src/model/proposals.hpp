#pragma once

#include <span>
#include <vector>

#include "model/boxes.hpp"

namespace velours::model {

/// The region proposal head's answer for one pyramid level, by row, then column, then anchor.
struct LevelScores {
  Size grid;
  std::span<const float> objectness;
  std::span<const float> deltas;  ///< Four to an anchor.
};

struct Proposer {
  std::vector<std::vector<Box>> cell_anchors;  ///< For each level, around the origin.
  BoxCoder coder;
  std::size_t best_per_level = 0;
  std::size_t limit = 0;
  float min_score = 0;
  float min_side = 0;
  double max_iou = 0;

  /// Only each level's best anchors are ever placed and decoded.
  [[nodiscard]] std::vector<Box> propose(std::span<const LevelScores> levels, Size resized, Size padded) const;
};

}  // namespace velours::model
