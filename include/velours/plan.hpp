#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "velours/session.hpp"

namespace velours {

/// Whether a job will fit, and how it would run. Bytes are the whole process's, on the device.
struct Plan {
  struct Step {
    std::string name;
    double seconds = 0;
    std::int64_t peak_bytes = 0;
    std::string batch_sizes;  ///< As in MemoryNeed.
  };

  std::string device;
  Size photo_size;
  std::int64_t budget_bytes = 0;  ///< The one given, or what is held and what is free.
  std::int64_t least_budget_bytes = 0;
  bool fits = false;

  // The rest is measured within the budget if it fits, and otherwise with as little memory as possible.
  std::vector<Step> steps;
  double seconds_per_photo = 0;
  std::int64_t peak_bytes = 0;
  std::size_t prefetch_depth = 0;
  bool unloads_models = false;
  bool tuning_may_pay = false;  ///< Models in fp32 take most of the time, on a processor that has int8 kernels.
};

/// Measures a few passes over one photo, or over a blank 4K one if `photo` is empty. Peaks are right only in a process
/// that has not held more before. It leaves no file behind, and `options.folder` is not used.
VELOURS_API Plan plan_job(const Pipeline& pipeline, const std::filesystem::path& photo, SessionOptions options = {});

}  // namespace velours
