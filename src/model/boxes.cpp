#include "model/boxes.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace velours::model {
namespace {

/// One group's kept boxes, an array to a coordinate so that the comparison vectorises.
class KeptBoxes {
 public:
  void add(Box box) {
    x0_.push_back(box.x0);
    y0_.push_back(box.y0);
    x1_.push_back(box.x1);
    y1_.push_back(box.y1);
  }

  [[nodiscard]] bool suppress(Box box, float max_iou) const {
    int hits = 0;
    for (std::size_t i = 0; i < x0_.size(); ++i) {
      hits += static_cast<int>(box_iou({x0_[i], y0_[i], x1_[i], y1_[i]}, box) > max_iou);
    }
    return hits > 0;
  }

 private:
  std::vector<float> x0_, y0_, x1_, y1_;
};

}  // namespace

float as_float_limit(double limit) {
  const auto nearest = static_cast<float>(limit);
  return nearest > limit ? std::nextafter(nearest, -1.0F) : nearest;
}

std::vector<ScoredBox> box_nms(std::vector<ScoredBox> boxes, double max_iou, std::size_t limit) {
  std::ranges::stable_sort(boxes, std::greater(), &ScoredBox::score);
  const float threshold = as_float_limit(max_iou);
  std::map<int, KeptBoxes> groups;
  std::vector<ScoredBox> kept;
  for (const ScoredBox& candidate : boxes) {
    if (kept.size() == limit) break;
    KeptBoxes& group = groups[candidate.group];
    if (group.suppress(candidate.box, threshold)) continue;
    group.add(candidate.box);
    kept.push_back(candidate);
  }
  return kept;
}

Box rescale(Box box, Size from, Size to) {
  const float across = static_cast<float>(to.width) / static_cast<float>(from.width);
  const float down = static_cast<float>(to.height) / static_cast<float>(from.height);
  return {box.x0 * across, box.y0 * down, box.x1 * across, box.y1 * down};
}

}  // namespace velours::model
