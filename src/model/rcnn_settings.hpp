#pragma once

#include <string>
#include <vector>

#include "model/mask_rcnn.hpp"
#include "model/proposals.hpp"
#include "model/resize.hpp"
#include "model/roi_align.hpp"
#include "model/script.hpp"

namespace velours::model {

struct Pooler {
  std::vector<std::string> feature_names;
  RoiAlign align;
};

/// What a scripted torchvision Mask R-CNN holds besides its networks.
struct RcnnSettings {
  InputTransform transform;
  Proposer proposer;
  Pooler box_pooler;
  Pooler mask_pooler;
  BoxCoder box_coder;
  double max_iou = 0;
  DetectionLimits limits;
};

/// Throws Error if the script is another kind of model.
RcnnSettings read_rcnn_settings(const Script& script);

}  // namespace velours::model
