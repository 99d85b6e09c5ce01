// Reads the answer of a detector that is one network.
#pragma once

#include "models/interface/network.hpp"

namespace velours::model {

/// The objects that score enough, on the network's device and in the pixels of its input.
struct Candidates {
  at::Tensor rows;  ///< Each is x0, y0, x1, y1, score and label.
  /// For a model with masks, a row for each: its weights for the prototypes, or else its place among the grids.
  at::Tensor extras;
  at::Tensor grids;          ///< The masks or the prototypes, as DetectorCard::Masks describes them.
  std::int64_t offered = 0;  ///< How many the network gave, whatever their scores.
};

/// The network ran, but its outputs are not as its card says.
class WrongAnswer : public Error {
 public:
  using Error::Error;
};

Candidates read_candidates(const Tensors& outputs, const DetectorCard& card, int class_count, Size input,
                           float min_score);

}  // namespace velours::model
