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
    const float area = box.area();
    int hits = 0;
    for (std::size_t i = 0; i < x0_.size(); ++i) {
      const float width = std::max(0.0F, std::min(x1_[i], box.x1) - std::max(x0_[i], box.x0));
      const float height = std::max(0.0F, std::min(y1_[i], box.y1) - std::max(y0_[i], box.y0));
      const float overlap = width * height;
      hits += static_cast<int>(overlap / ((x1_[i] - x0_[i]) * (y1_[i] - y0_[i]) + area - overlap) > max_iou);
    }
    return hits > 0;
  }

 private:
  std::vector<float> x0_, y0_, x1_, y1_;
};

/// The float that a float is above exactly when it is above `limit`.
float round_down(double limit) {
  const auto nearest = static_cast<float>(limit);
  return nearest > limit ? std::nextafter(nearest, -1.0F) : nearest;
}

}  // namespace

Box BoxCoder::decode(Box reference, const float* deltas, Size image) const {
  const auto along = [&](float start, float length, int axis, int limit) {
    const float centre = deltas[axis] / weights[axis] * length + (start + 0.5F * length);
    const float half = 0.5F * (std::exp(std::min(deltas[axis + 2] / weights[axis + 2], max_log_scale)) * length);
    const auto inside = [&](float edge) { return std::clamp(edge, 0.0F, static_cast<float>(limit)); };
    return std::pair(inside(centre - half), inside(centre + half));
  };
  const auto [x0, x1] = along(reference.x0, reference.width(), 0, image.width);
  const auto [y0, y1] = along(reference.y0, reference.height(), 1, image.height);
  return {x0, y0, x1, y1};
}

std::vector<ScoredBox> box_nms(std::vector<ScoredBox> boxes, double max_iou, std::size_t limit) {
  std::ranges::stable_sort(boxes, std::greater(), &ScoredBox::score);
  const float threshold = round_down(max_iou);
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

}  // namespace velours::model
