// What the float32, bf16 and int8 convolutions have in common. All have the channels last, and add the bias, add a
// residual, activate and round in the same pass.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>

#include "velours/geometry.hpp"

namespace velours::conv {

/// What each thread keeps between calls, unless a layer has thousands of channels.
constexpr std::int64_t scratch_bytes = 6'000'000;

enum class Activation { none, relu, silu };

/// A convolution without dilation. A linear layer is one of 1×1 on images of one pixel.
struct Layer {
  int inputs = 0;
  int outputs = 0;
  Size kernel = {1, 1};
  Size stride = {1, 1};
  Size padding = {};
  Activation activation = Activation::none;
  bool adds_last = false;  ///< The residual comes after the activation, as in YOLO, and not before, as in a ResNet.

  /// Its input is then the left side of a product as it lies.
  [[nodiscard]] bool is_matrix() const { return kernel == Size{1, 1} && stride == Size{1, 1} && padding == Size{}; }

  /// How many products make one output.
  [[nodiscard]] std::int64_t depth() const { return kernel.area() * inputs; }

  /// Whether such an input gives any output.
  [[nodiscard]] bool fits(Size input) const {
    return input.area() > 0 && std::min(stride.width, stride.height) > 0 &&
           input.width + 2 * padding.width >= kernel.width && input.height + 2 * padding.height >= kernel.height;
  }

  [[nodiscard]] Size output_size(Size input) const {
    return {(input.width + 2 * padding.width - kernel.width) / stride.width + 1,
            (input.height + 2 * padding.height - kernel.height) / stride.height + 1};
  }
};

/// A byte stands for `scale` × (byte − `zero_point`).
struct Quantization {
  float scale = 1;
  int zero_point = 0;

  /// It also covers 0, which padding needs. `high` must be above `low`.
  static Quantization covering(float low, float high) {
    const float scale = (std::max(high, 0.0F) - std::min(low, 0.0F)) / 255;
    return {scale, static_cast<int>(std::lround(-std::min(low, 0.0F) / scale))};
  }
};

/// The high half of a float32.
using Bf16 = std::uint16_t;

/// How a tensor's values are stored.
struct Format {
  enum Type { uint8 = 1, bf16 = 2, float32 = 4 };  ///< Each is its size.

  Type type = float32;
  Quantization quantization = {};  ///< For `uint8`.
};

/// The residual and the output are by image, row, column and channel, as the input is.
struct Operands {
  std::int64_t images = 0;
  Size size;  ///< Of the input.
  void* output = nullptr;
  const void* residual = nullptr;  ///< May be null.
  Format output_format = {};
  Format residual_format = {};
  bool activates = true;  ///< If not, the layer's activation is left to the caller.
};

struct Threads {
  int count = 1;
  /// Calls `work(begin, end)` over 0 to its first argument.
  void (*run)(int, const std::function<void(int, int)>& work) = nullptr;
};

}  // namespace velours::conv
