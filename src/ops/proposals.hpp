#pragma once

#include <span>
#include <vector>

#include "ops/boxes.hpp"

namespace velours {

/// The region proposal head's answer for one pyramid level, by row, then column, then anchor.
struct LevelScores {
  Size grid;
  std::span<const float> objectness;
  std::span<const float> deltas;  ///< Four to an anchor.
};

/// Places and decodes any one anchor of a level.
struct AnchorDecoder {
  int level = 0;
  int columns = 0;
  Size stride;
  const Box* shapes = nullptr;
  int per_cell = 0;
  const float* objectness = nullptr;
  const float* deltas = nullptr;
  BoxCoder coder;
  Size image;
  float min_score = 0;
  float min_side = 0;

  VELOURS_HOST_DEVICE ScoredBox operator()(int index) const {
    const int cell = index / per_cell;
    const int row = cell / columns;
    const auto x = static_cast<float>(cell % columns * stride.width);
    const auto y = static_cast<float>(row * stride.height);
    const Box shape = shapes[index % per_cell];
    const Box anchor{x + shape.x0, y + shape.y0, x + shape.x1, y + shape.y1};
    const Box box = coder.decode(anchor, deltas + std::ptrdiff_t{4} * index, image);
    const float score = sigmoid(objectness[index]);
    return has_sides_of(box, min_side) && score >= min_score ? ScoredBox{box, score, level} : ScoredBox{};
  }
};

struct Proposer {
  std::vector<std::vector<Box>> cell_anchors;  ///< For each level, around the origin.
  BoxCoder coder;
  std::size_t best_per_level = 0;
  std::size_t limit = 0;
  float min_score = 0;
  float min_side = 0;
  double max_iou = 0;

  /// One for each level. It reads none of their values. Throws Error if they do not fit the anchors.
  [[nodiscard]] std::vector<AnchorDecoder> decoders(std::span<const LevelScores> levels, Size resized,
                                                    Size padded) const;

  /// Only each level's best anchors are ever placed and decoded.
  [[nodiscard]] std::vector<ScoredBox> propose(std::span<const LevelScores> levels, Size resized, Size padded) const;
};

}  // namespace velours
