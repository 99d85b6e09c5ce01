// One pass of a pipeline over some photos.
#pragma once

#include "velours/tuning.hpp"

namespace velours::tuning {

struct Cancelled {};

struct Outcome {
  /// By the photo's place in the list. Those that failed are missing.
  std::map<std::size_t, Results> photos;
  std::vector<FailedPhoto> failed;
  Results summaries;
  std::map<std::string, double> seconds;  ///< By step, for the median photo.

  [[nodiscard]] double total_seconds() const;
};

/// Throws Cancelled, or Error if every photo fails.
Outcome run_trial(const Pipeline& pipeline, std::span<const PhotoFile> photos, const TuningOptions& options);

}  // namespace velours::tuning
