#pragma once

#include <string>
#include <vector>

#include "models/detector.hpp"
#include "models/interface/network.hpp"
#include "ops/proposals.hpp"
#include "ops/resize.hpp"
#include "ops/roi_align.hpp"

namespace velours::model {

struct Pooler {
  std::vector<std::string> feature_names;
  RoiAlign align;
};

/// What a scripted torchvision R-CNN holds besides its networks.
struct RcnnSettings {
  InputTransform transform;
  Proposer proposer;
  Pooler box_pooler;
  std::optional<Pooler> mask_pooler;  ///< None if only boxes are wanted.
  BoxCoder box_coder;
  double max_iou = 0;
  DetectionLimits limits;
  std::optional<std::size_t> proposals_per_round;
};

RcnnSettings read_rcnn_settings(const ModelFile& file, const DetectorOptions& options);

}  // namespace velours::model
