// Detectors that are one network from pixels to boxes: those that follow the tensor contract, and Ultralytics' exports.
#pragma once

#include "model/detector.hpp"
#include "model/script.hpp"

namespace velours::model {

/// For a script whose card describes a detector.
std::shared_ptr<const Detector::HostEngine> load_one_stage(const Script& script, const DetectorOptions& options);

}  // namespace velours::model
