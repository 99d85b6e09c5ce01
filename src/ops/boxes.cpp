#include "ops/boxes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace velours {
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

std::vector<std::size_t> box_nms_indices(std::span<const ScoredBox> boxes, double max_iou, std::size_t limit) {
  std::vector<std::size_t> order(boxes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) { return boxes[index].score; });
  const float threshold = as_float_limit(max_iou);
  std::map<int, KeptBoxes> groups;
  std::vector<std::size_t> kept;
  for (const std::size_t index : order) {
    if (kept.size() == limit) break;
    KeptBoxes& group = groups[boxes[index].group];
    if (group.suppress(boxes[index].box, threshold)) continue;
    group.add(boxes[index].box);
    kept.push_back(index);
  }
  return kept;
}

std::vector<ScoredBox> box_nms(const std::vector<ScoredBox>& boxes, double max_iou, std::size_t limit) {
  std::vector<ScoredBox> kept;
  for (const std::size_t index : box_nms_indices(boxes, max_iou, limit)) kept.push_back(boxes[index]);
  return kept;
}

Box rescale(Box box, Size from, Size to) {
  const float across = static_cast<float>(to.width) / static_cast<float>(from.width);
  const float down = static_cast<float>(to.height) / static_cast<float>(from.height);
  return {box.x0 * across, box.y0 * down, box.x1 * across, box.y1 * down};
}

}  // namespace velours
