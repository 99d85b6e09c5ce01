#include "model/proposals.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "velours/error.hpp"

namespace velours::model {
namespace {

/// The indices of the `count` highest scores, best first, with ties by index.
std::vector<int> best_indices(std::span<const float> scores, std::size_t count) {
  std::vector<int> indices(scores.size());
  std::iota(indices.begin(), indices.end(), 0);
  const auto better = [&](int a, int b) { return scores[a] > scores[b] || (scores[a] == scores[b] && a < b); };
  if (count < indices.size()) {
    std::ranges::nth_element(indices, indices.begin() + static_cast<std::ptrdiff_t>(count), better);
    indices.resize(count);
  }
  std::ranges::sort(indices, better);
  return indices;
}

}  // namespace

std::vector<Box> Proposer::propose(std::span<const LevelScores> levels, Size resized, Size padded) const {
  if (levels.size() != cell_anchors.size()) throw Error("its anchors are for another number of feature maps");
  std::vector<ScoredBox> candidates;
  for (int level = 0; level < std::ssize(levels); ++level) {
    const auto& [grid, objectness, deltas] = levels[level];
    const std::vector<Box>& shapes = cell_anchors[level];
    const int per_cell = static_cast<int>(shapes.size());
    if (std::ssize(objectness) != grid.area() * per_cell || deltas.size() != 4 * objectness.size()) {
      throw Error("its proposal head is for another number of anchors");
    }
    const Size stride{padded.width / grid.width, padded.height / grid.height};

    for (const int index : best_indices(objectness, best_per_level)) {
      const int cell = index / per_cell;
      const int row = cell / grid.width;
      const auto x = static_cast<float>(cell % grid.width * stride.width);
      const auto y = static_cast<float>(row * stride.height);
      const Box& shape = shapes[index % per_cell];
      const Box anchor{x + shape.x0, y + shape.y0, x + shape.x1, y + shape.y1};
      const Box box = coder.decode(anchor, &deltas[std::size_t{4} * index], resized);
      const float score = 1 / (1 + std::exp(-objectness[index]));
      if (box.width() >= min_side && box.height() >= min_side && score >= min_score) {
        candidates.push_back({box, score, level});
      }
    }
  }

  const std::vector<ScoredBox> kept = box_nms(std::move(candidates), max_iou, limit);
  std::vector<Box> proposals(kept.size());
  std::ranges::transform(kept, proposals.begin(), &ScoredBox::box);
  return proposals;
}

}  // namespace velours::model
