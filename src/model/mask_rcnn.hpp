#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "core/gpu.hpp"
#include "model/card.hpp"
#include "model/resize.hpp"
#include "velours/mask.hpp"
#include "velours/step.hpp"

namespace velours::model {

struct Detection {
  int label = 0;  ///< From 1: 0 is the background.
  float score = 0;
  Box box;
  Mask mask;
};

struct Detections {
  std::vector<Detection> objects;  ///< By falling score.
  bool capped = false;
};

struct DetectionLimits {
  float min_score = 0;  ///< A score must be above it.
  int max_objects = 0;
};

/// How many photos the backbone takes at a time, and how many boxes each head. They bound the memory.
struct RcnnPieces {
  std::size_t photos = 0;
  std::size_t boxes = 0;
  std::size_t masks = 0;

  static RcnnPieces of(const Resources& resources) {
    if (resources.gpu == nullptr) return {1, resources.piece(256), resources.piece(16)};
    return {resources.piece(4), resources.piece(1024), resources.piece(64)};
  }
};

/// A scripted torchvision Mask R-CNN, of which only the networks and the settings are used. Its own `forward` would
/// build a photo-sized bitmap for each object. Copies share the weights, and threads may share a copy.
class MaskRcnn {
 public:
  /// What its tensors take, as measured on its first run.
  struct Footprint {
    std::int64_t weight_bytes = 0;
    double bytes_per_pixel = 0;
    std::int64_t bytes_per_box = 0;
    std::int64_t bytes_per_mask = 0;
    std::size_t proposals = 0;
    InputTransform transform;

    [[nodiscard]] std::int64_t tensor_bytes(Size photo, RcnnPieces pieces, DetectionLimits limits) const;
  };

  /// Runs every network once. Throws Error with the reason if the file is not such a model.
  MaskRcnn(const std::filesystem::path& file, Precision precision);

  [[nodiscard]] const ModelCard& card() const;
  /// With the background.
  [[nodiscard]] int label_count() const;
  [[nodiscard]] DetectionLimits own_limits() const;
  [[nodiscard]] const Footprint& footprint() const;

  [[nodiscard]] Detections detect(const Image& photo, DetectionLimits limits, RcnnPieces pieces) const;

 private:
  friend class GpuMaskRcnn;
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

/// A copy of a MaskRcnn on one session's GPU. The masks that it gives stay there.
class GpuMaskRcnn {
 public:
  /// Runs every network once.
  GpuMaskRcnn(const MaskRcnn& model, Gpu& gpu);

  /// The backbone takes the `upcoming` photos of this one's size along, and leaves its answers in the GPU's cache.
  [[nodiscard]] Detections detect(const Photo& photo, std::span<const Photo> upcoming, DetectionLimits limits,
                                  RcnnPieces pieces) const;

 private:
  class Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace velours::model
