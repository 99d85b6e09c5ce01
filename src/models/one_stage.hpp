// Detectors that are one network from pixels to boxes: those that follow the tensor contract, and Ultralytics' exports.
#pragma once

#include "models/detector.hpp"
#include "models/interface/network.hpp"

namespace velours::model {

/// For a file whose card describes a detector.
std::shared_ptr<const Detector::HostEngine> load_one_stage(const ModelFile& file, const DetectorOptions& options);

}  // namespace velours::model
