#pragma once

#include <string>
#include <vector>

#include "model/detector.hpp"
#include "model/proposals.hpp"
#include "model/resize.hpp"
#include "model/roi_align.hpp"
#include "model/script.hpp"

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
};

RcnnSettings read_rcnn_settings(const Script& script, const DetectorOptions& options);

}  // namespace velours::model
