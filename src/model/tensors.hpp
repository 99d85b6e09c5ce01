#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "velours/error.hpp"

namespace velours::model {

/// As contiguous float32, which `values` can read.
inline at::Tensor plain(const at::Tensor& tensor) { return tensor.to(at::kFloat).contiguous(); }

/// A network's output. A NaN would pass no threshold, and so look like a clean belt.
inline std::span<const float> finite_values(const at::Tensor& tensor) {
  const std::span values(tensor.const_data_ptr<float>(), tensor.numel());
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    throw Error("the model gave values that are not finite; its weights are broken, or it overflows at this precision");
  }
  return values;
}

inline int extent(const at::Tensor& tensor, int dimension) { return static_cast<int>(tensor.size(dimension)); }

/// From N×C×H×W to N×H×W×C. It copies nothing if the tensor is channels-last.
inline at::Tensor to_channels_last(const at::Tensor& tensor) { return tensor.permute({0, 2, 3, 1}); }

/// The way back, which leaves the memory as it is.
inline at::Tensor as_channels_first(const at::Tensor& tensor) { return tensor.permute({0, 3, 1, 2}); }

}  // namespace velours::model
