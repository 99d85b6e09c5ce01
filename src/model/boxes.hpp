// Box arithmetic. It is float32 at any network precision, and in torchvision's order of operations.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "velours/geometry.hpp"

namespace velours::model {

struct BoxCoder {
  std::array<float, 4> weights = {1, 1, 1, 1};
  float max_log_scale = 0;

  /// Moves and stretches `reference` by a network's four `deltas`, and cuts it to the image.
  [[nodiscard]] Box decode(Box reference, const float* deltas, Size image) const;
};

struct ScoredBox {
  Box box;
  float score = 0;
  int group = 0;  ///< A pyramid level or a class.
};

/// The best `limit` boxes, by falling score and then input order, without those whose IoU with a better one of their
/// group is above `max_iou`.
std::vector<ScoredBox> box_nms(std::vector<ScoredBox> boxes, double max_iou, std::size_t limit);

}  // namespace velours::model
