// Box arithmetic, for the CPU and for kernels. It is float32 at any network precision, and in torchvision's order of
// operations.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "mask/host_device.hpp"
#include "velours/geometry.hpp"

namespace velours {

VELOURS_HOST_DEVICE inline float sigmoid(float logit) { return 1 / (1 + expf(-logit)); }

VELOURS_HOST_DEVICE inline float area_of(Box box) { return (box.x1 - box.x0) * (box.y1 - box.y0); }

VELOURS_HOST_DEVICE inline float box_iou(Box a, Box b) {
  const float width = greater(0.0F, lesser(a.x1, b.x1) - greater(a.x0, b.x0));
  const float height = greater(0.0F, lesser(a.y1, b.y1) - greater(a.y0, b.y0));
  const float overlap = width * height;
  return overlap / (area_of(a) + area_of(b) - overlap);
}

/// False for a box with a NaN.
VELOURS_HOST_DEVICE inline bool has_sides_of(Box box, float least) {
  return box.x1 - box.x0 >= least && box.y1 - box.y0 >= least;
}

struct BoxCoder {
  float weights[4] = {1, 1, 1, 1};
  float max_log_scale = 0;

  /// Moves and scales `reference` by a network's four `deltas`, and cuts it to the image.
  [[nodiscard]] VELOURS_HOST_DEVICE Box decode(Box reference, const float* deltas, Size image) const {
    const auto along = [&](float& start, float& end, int axis, int limit) {
      const float length = end - start;
      const float centre = deltas[axis] / weights[axis] * length + (start + 0.5F * length);
      const float half = 0.5F * (expf(lesser(deltas[axis + 2] / weights[axis + 2], max_log_scale)) * length);
      start = lesser(greater(centre - half, 0.0F), static_cast<float>(limit));
      end = lesser(greater(centre + half, 0.0F), static_cast<float>(limit));
    };
    along(reference.x0, reference.x1, 0, image.width);
    along(reference.y0, reference.y1, 1, image.height);
    return reference;
  }
};

struct ScoredBox {
  static constexpr int rejected = -1;

  Box box;
  float score = 0;
  int group = rejected;  ///< A pyramid level or a class.

  bool operator==(const ScoredBox&) const = default;
};

/// Reads the box head's answer, by proposal and then class.
struct ClassDecoder {
  const ScoredBox* proposals = nullptr;
  const float* probabilities = nullptr;
  const float* deltas = nullptr;
  int label_count = 0;
  BoxCoder coder;
  Size image;
  float min_score = 0;

  VELOURS_HOST_DEVICE ScoredBox operator()(std::ptrdiff_t index) const {
    constexpr float min_side = 1e-2F;
    const auto label = static_cast<int>(index % label_count);
    if (label == 0 || !(probabilities[index] > min_score)) return {};
    const Box box = coder.decode(proposals[index / label_count].box, deltas + 4 * index, image);
    return has_sides_of(box, min_side) ? ScoredBox{box, probabilities[index], label} : ScoredBox{};
  }
};

/// The float that a float is above exactly when it is above `limit`.
float as_float_limit(double limit);

/// The best `limit` boxes, by falling score and then input order, without those whose IoU with a better one of their
/// group is above `max_iou`.
std::vector<ScoredBox> box_nms(const std::vector<ScoredBox>& boxes, double max_iou, std::size_t limit);

/// The same, as indices into `boxes`.
std::vector<std::size_t> box_nms_indices(std::span<const ScoredBox> boxes, double max_iou, std::size_t limit);

/// From the pixels of one size of the image to those of another.
Box rescale(Box box, Size from, Size to);

}  // namespace velours
