// Float32 convolutions on the CPU, with the channels last, and with bias, residual and ReLU in the same pass.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "velours/geometry.hpp"

namespace velours::conv {

/// How many output channels the kernels of each instruction set that this processor has make at once. The widest is
/// last.
std::vector<int> panel_widths();

/// The widest. 0 if there are no kernels for this processor.
int panel_width();

/// What each thread keeps between calls, unless a layer has thousands of channels.
constexpr std::int64_t scratch_bytes = 3'000'000;

/// No groups and no dilation. A linear layer is one of 1×1 on images of one pixel.
struct Convolution {
  /// By panel, kernel row, kernel column, input channel, and output channel within the panel. Both these and the bias
  /// are filled up to whole panels.
  const float* weights = nullptr;
  const float* bias = nullptr;
  int inputs = 0;
  int outputs = 0;
  Size kernel = {1, 1};
  Size stride = {1, 1};
  Size padding = {};
  bool relu = false;
  int panel_width = conv::panel_width();  ///< One of `panel_widths`. It chooses the kernels.

  /// Its input is then the left side of a product as it lies.
  [[nodiscard]] bool is_matrix() const { return kernel == Size{1, 1} && stride == Size{1, 1} && padding == Size{}; }

  [[nodiscard]] Size output_size(Size input) const {
    return {(input.width + 2 * padding.width - kernel.width) / stride.width + 1,
            (input.height + 2 * padding.height - kernel.height) / stride.height + 1};
  }
};

/// Each is by image, row, column and channel.
struct Operands {
  std::int64_t images = 0;
  Size size;
  const float* input = nullptr;
  const float* residual = nullptr;  ///< If not null, it is added before the ReLU.
  float* output = nullptr;
};

struct Threads {
  int count = 1;
  /// Calls `work(begin, end)` over 0 to its first argument.
  void (*run)(int, const std::function<void(int, int)>& work) = nullptr;
};

/// An output value depends neither on the other images nor on the number of threads.
void convolve(const Convolution& layer, const Operands& operands, Threads threads);

}  // namespace velours::conv
