// Whether a model's answers on a GPU are those on the CPU. The bounds are wider than rounding needs: they are there to
// catch a fault, and a false alarm costs the user the GPU.
#pragma once

#include "models/classifier.hpp"
#include "models/detector.hpp"

namespace velours::model {

struct Agreement {
  bool is_shown = false;        ///< There was something to compare. An empty belt shows nothing.
  std::string difference = {};  ///< A clause, and empty if they agree.
};

/// `is_exact` says that both devices do the same work, in float32.
Agreement compare(const Detections& on_gpu, const Detections& on_cpu, float min_score, bool is_exact);
Agreement compare(const std::vector<Prediction>& on_gpu, const std::vector<Prediction>& on_cpu, bool is_exact);

}  // namespace velours::model
