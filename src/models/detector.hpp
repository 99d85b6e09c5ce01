#pragma once

#include <memory>
#include <vector>

#include "engine/gpu.hpp"
#include "models/interface/calibration.hpp"
#include "models/interface/card.hpp"
#include "models/interface/source.hpp"
#include "ops/resize.hpp"
#include "velours/mask.hpp"
#include "velours/step.hpp"

namespace velours::model {

struct Detection {
  int label = 0;  ///< From 0, without the background.
  float score = 0;
  Box box;
  Mask mask = Mask();  ///< Only if masks were asked for.
};

struct Detections {
  std::vector<Detection> objects;  ///< By falling score.
  bool capped = false;
  std::size_t misplaced = 0;  ///< Boxes that scored enough, and were left out for being inverted or off the photo.
};

/// How many photos an R-CNN's backbone takes at a time, and how many boxes each head. They bound the memory.
struct RcnnBatchSizes {
  std::size_t photos = 0;
  std::size_t boxes = 0;
  std::size_t masks = 0;

  static RcnnBatchSizes of(const Resources& resources) {
    if (resources.gpu == nullptr) return {1, resources.piece(256), resources.piece(16)};
    return {resources.piece(4), resources.piece(1024), resources.piece(64)};
  }
};

constexpr const char* gives_no_masks = "it is a detector without masks; give its step the type box_detect";

struct DetectorOptions {
  bool masks = true;
  Precision precision = Precision::fp32;
  std::optional<int> size = {};  ///< The long side of the input, in place of the model's own sizes.
  std::optional<double> nms_iou = {};
  Calibration calibration = {};               ///< As in NetworkOptions.
  std::optional<std::size_t> proposals = {};  ///< An R-CNN on the CPU stops after so many, unless objects keep coming.
};

/// A search of one photo, or of one tile. The answer is in the pixels of `region`.
struct Query {
  const Photo& photo;
  Rect region;
  DetectionLimits limits;
  RcnnBatchSizes batch_sizes;
  /// An R-CNN may take those of this photo's size along, and leaves what it finds in a cache.
  std::span<const Photo> upcoming = {};
  PhotoCache* host_cache = nullptr;  ///< The CPU's, for a whole photo. A GPU has its own.
  const void* owner = nullptr;       ///< Of the answers in `host_cache`.
};

/// Any of the detectors that docs/models.md lists. Copies share the weights, and threads may share a copy.
class Detector {
 public:
  /// What its tensors take, as measured on its first run.
  struct Footprint {
    std::int64_t weight_bytes = 0;
    double bytes_per_pixel = 0;
    std::int64_t bytes_per_box = 0;
    std::int64_t bytes_per_mask = 0;
    std::size_t proposals = 0;  ///< None but in an R-CNN.
    InputTransform transform = {};
    bool is_thread_invariant = false;  ///< As all its Networks are.

    /// How many photos the CPU searches side by side if so many are upcoming.
    [[nodiscard]] std::size_t side_by_side(std::size_t upcoming) const;
    [[nodiscard]] std::int64_t tensor_bytes(Size photo, RcnnBatchSizes batch_sizes, DetectionLimits limits) const;
  };

  struct Facts {
    std::vector<std::string> classes;  ///< As its card names them, if it does.
    int class_count = 0;               ///< Without the background.
    bool has_background = false;
    DetectionLimits limits = {};
    Footprint footprint = {};
    std::map<std::string, double> known_pictures = {};  ///< From its card, as are the next.
    std::string accuracy = {};
    std::vector<std::string> trained_on = {};
  };

  /// One family of models, on one device.
  class Engine {
   public:
    virtual ~Engine() = default;
    [[nodiscard]] virtual Detections detect(const Query& query) const = 0;
  };

  class HostEngine : public Engine {
   public:
    /// A copy that has run once there.
    [[nodiscard]] virtual std::shared_ptr<const Engine> on(Gpu& gpu) const = 0;

    Facts facts;
  };

  /// Runs every network once. Throws Error with the reason if the file is no detector, or cannot serve these options.
  Detector(const ModelSource& source, const DetectorOptions& options);

  [[nodiscard]] const Facts& facts() const { return engine_->facts; }
  [[nodiscard]] const FileFacts& file_facts() const { return file_facts_; }
  [[nodiscard]] const Footprint& footprint() const { return facts().footprint; }
  /// With a cache and enough photos of this size upcoming, each thread takes one, so that none waits for another after
  /// every layer.
  [[nodiscard]] Detections detect(const Query& query) const;

 private:
  friend class GpuDetector;
  FileFacts file_facts_;
  std::shared_ptr<const HostEngine> engine_;
};

/// A copy of a Detector on one session's GPU.
class GpuDetector {
 public:
  GpuDetector(const Detector& model, Gpu& gpu);

  [[nodiscard]] Detections detect(const Query& query) const;

 private:
  Gpu* gpu_;
  std::shared_ptr<const Detector::Engine> engine_;
};

}  // namespace velours::model
