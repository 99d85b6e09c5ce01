// Reads the answer of a detector that is one network.
#pragma once

#include "models/interface/network.hpp"

namespace velours::model {

/// The objects that score enough, on the network's device and in the pixels of its input.
struct Candidates {
  at::Tensor rows;           ///< Each is x0, y0, x1, y1, score and label.
  at::Tensor coefficients;   ///< For a model with masks: a row for each, with a weight for each prototype.
  at::Tensor prototypes;     ///< Maps of logits that cover the input.
  std::int64_t offered = 0;  ///< How many the network gave, whatever their scores.
};

/// The network ran, but its outputs are not as its card says.
class WrongAnswer : public Error {
 public:
  using Error::Error;
};

Candidates read_candidates(const Tensors& outputs, const DetectorCard& card, int class_count, float min_score);

}  // namespace velours::model
