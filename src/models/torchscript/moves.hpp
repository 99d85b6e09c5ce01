// Operators that move or pick the values of feature maps, with the channels last.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/symbol.h>

namespace velours::model {

struct Moves {
  c10::Symbol concatenate;  ///< As `aten::cat`, and faster along the channels, or the pixels of flattened maps.
  /// Takes a tensor, rows and columns. Each pixel's channels hold such a block of pixels, by row, column and channel.
  c10::Symbol depth_to_space;
  c10::Symbol max_pool_bytes;  ///< Takes the first four arguments of `aten::max_pool2d`. It runs on the CPU alone.
};

/// The first call registers them.
const Moves& moves();

/// As `contiguous`, and faster for some of the channels of N×H×W×C.
at::Tensor dense(const at::Tensor& pixels);

}  // namespace velours::model
