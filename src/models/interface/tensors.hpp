#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "device/gpu/array.hpp"
#include "ops/conv/layer.hpp"
#include "velours/error.hpp"
#include "velours/geometry.hpp"

namespace velours::model {

/// As contiguous float32.
inline at::Tensor plain(const at::Tensor& tensor) { return tensor.to(at::kFloat).contiguous(); }

inline at::TensorOptions floats_on(const Gpu& gpu) { return at::dtype(at::kFloat).device(gpu.torch_device()); }

/// Of a plain tensor, in the memory of its device.
inline std::span<const float> values_of(const at::Tensor& tensor) {
  return {tensor.const_data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

/// The values of a tensor on `gpu`, or on the CPU if that is null.
inline std::vector<float> on_host(Gpu* gpu, const at::Tensor& tensor) {
  const at::Tensor floats = plain(tensor);
  const auto there = values_of(floats);
  return gpu != nullptr ? gpu::download(*gpu, there.data(), there.size()) : std::vector(there.begin(), there.end());
}

/// A NaN would pass no threshold, and so look like a clean belt.
[[noreturn]] inline void throw_not_finite() {
  throw Error("the model gave values that are not finite; its weights are broken, or it overflows at this precision");
}

inline void expect_finite(std::span<const float> values) {
  int finite = 1;  // without an early exit, the loop vectorises
  for (const float value : values) finite &= static_cast<int>(std::isfinite(value));
  if (finite == 0) throw_not_finite();
}

inline int extent(const at::Tensor& tensor, int dimension) { return static_cast<int>(tensor.size(dimension)); }

inline at::ScalarType scalar_type(conv::Format format) {
  return format.type == conv::Format::uint8  ? at::kByte
         : format.type == conv::Format::bf16 ? at::kBFloat16
                                             : at::kFloat;
}

/// From a height and a width, or from one number for both.
inline Size size_of(at::IntArrayRef sides) {
  TORCH_CHECK(!sides.empty(), "a list of sides is empty");
  return {static_cast<int>(sides.back()), static_cast<int>(sides.front())};
}

/// From N×C×H×W to N×H×W×C. It copies nothing if the tensor is channels-last.
inline at::Tensor to_channels_last(const at::Tensor& tensor) { return tensor.permute({0, 2, 3, 1}); }

/// The way back, which leaves the memory as it is.
inline at::Tensor as_channels_first(const at::Tensor& tensor) { return tensor.permute({0, 3, 1, 2}); }

/// N×3×H×W as one channel of luma, for a network of a mono camera.
inline at::Tensor as_grey(const at::Tensor& rgb) {
  return rgb.narrow(1, 0, 1).mul(0.299).add_(rgb.narrow(1, 1, 1), 0.587).add_(rgb.narrow(1, 2, 1), 0.114);
}

/// Batches of at most `size` items.
template <class T>
std::vector<std::span<const T>> batches_of(std::span<const T> items, std::size_t size) {
  std::vector<std::span<const T>> batches;
  for (; !items.empty(); items = items.subspan(batches.back().size())) {
    batches.push_back(items.first(std::min(size, items.size())));
  }
  return batches;
}

}  // namespace velours::model
