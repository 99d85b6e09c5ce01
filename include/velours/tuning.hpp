// Finds a faster pipeline that agrees with a given one. docs/tuning.md has the method.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "velours/job.hpp"

namespace velours {

/// How far a pipeline's results are those of its fp32 form. Each figure is that of the step where it is worst.
struct Agreement {
  static constexpr double least_objects = 0.98;
  static constexpr double least_mask_iou = 0.95;
  static constexpr double least_labels = 0.99;
  static constexpr double most_probability_shift = 0.01;

  double objects = 1;   ///< The part of the objects of both that the other has too, with the same class.
  double mask_iou = 1;  ///< The mean, over those.
  double labels = 1;    ///< The part of the crops of both to which the classifiers give the same class.
  /// How much of a crop's probability goes to other classes, on average. Easy crops show an error only in this.
  double probability_shift = 0;
  double share_shift = 0;  ///< The most that a share moves.
  /// A verdict becomes `pass`, or a share falls by more than a tenth of its upper limit.
  bool eases_a_limit = false;

  [[nodiscard]] bool holds(double tolerance) const {
    return objects >= least_objects && mask_iou >= least_mask_iou && labels >= least_labels &&
           probability_shift <= most_probability_shift && share_shift <= tolerance && !eases_a_limit;
  }
};

/// Such as "99.1% of the objects, mask IoU 0.987, 100% of the crops' classes, their probabilities within
/// 0.20 points on average, shares within 0.03 points".
VELOURS_API std::string to_string(const Agreement& agreement);

struct TuningOptions {
  /// `bf16` or `int8`, to have that whether or not it agrees or gains. By default the fastest that agrees.
  std::string precision = {};
  double tolerance = 0.002;  ///< How far a share may move: 0.002 is 0.2 points.
  /// Called before each pass over the photos, and after each photo.
  std::function<void(const Progress&)> on_progress = {};
  std::function<bool()> cancelled = {};  ///< Asked before each photo.
  Logger log = {};                       ///< Hears as `info` of each trial, and of photos that are left out.
};

struct Tuning {
  /// One with a model.
  struct Step {
    std::string name;
    std::string precision = "fp32";
    std::size_t int8_layers = 0;
    std::size_t proposals = 0;  ///< 0 if it takes all at once, or has none.
    double seconds_before = 0;
    double seconds_after = 0;
  };

  std::vector<std::filesystem::path> files;  ///< The pipeline, then its calibrations.
  std::vector<Step> steps;
  std::size_t calibration_photos = 0;
  std::size_t judged_photos = 0;
  std::size_t judged_objects = 0;
  Agreement agreement;
  bool agrees = true;  ///< False only if a `precision` was asked for.
  // All times are for one photo, without its decoding.
  double seconds_before = 0;
  double seconds_after = 0;
};

/// Runs on the CPU, writes `file` and the calibrations beside it, and sends no mail. Gives nothing, and writes nothing,
/// if it is cancelled. Throws InvalidPipeline as the check does, and Error if the pipeline has no model, the photos
/// show too little to judge by, or a file is in the way that is not from an earlier tuning.
VELOURS_API std::optional<Tuning> tune_pipeline(const PipelineSpec& spec, const Registry& registry,
                                                std::span<const PhotoFile> photos, const std::filesystem::path& file,
                                                const TuningOptions& options = {});

}  // namespace velours
