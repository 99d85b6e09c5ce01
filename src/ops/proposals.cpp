#include "ops/proposals.hpp"

#include <algorithm>
#include <numeric>

#include "velours/error.hpp"

namespace velours {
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

std::vector<AnchorDecoder> Proposer::decoders(std::span<const LevelScores> levels, Size resized, Size padded) const {
  if (levels.size() != cell_anchors.size()) throw Error("its anchors are for another number of feature maps");
  std::vector<AnchorDecoder> found;
  for (int level = 0; level < std::ssize(levels); ++level) {
    const auto& [grid, objectness, deltas] = levels[level];
    const std::vector<Box>& shapes = cell_anchors[level];
    const int per_cell = static_cast<int>(shapes.size());
    if (std::ssize(objectness) != grid.area() * per_cell || deltas.size() != 4 * objectness.size()) {
      throw Error("its proposal head is for another number of anchors");
    }
    const Size stride{padded.width / grid.width, padded.height / grid.height};
    found.push_back({level, grid.width, stride, shapes.data(), per_cell, objectness.data(), deltas.data(), coder,
                     resized, min_score, min_side});
  }
  return found;
}

std::vector<ScoredBox> Proposer::propose(std::span<const LevelScores> levels, Size resized, Size padded) const {
  std::vector<ScoredBox> candidates;
  for (const AnchorDecoder& decode : decoders(levels, resized, padded)) {
    for (const int index : best_indices(levels[decode.level].objectness, best_per_level)) {
      if (const ScoredBox box = decode(index); box.group != ScoredBox::rejected) candidates.push_back(box);
    }
  }
  return box_nms(candidates, max_iou, limit);
}

}  // namespace velours
