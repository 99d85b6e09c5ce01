// A convolution as one GEMM, with a row for each output pixel.
#pragma once

#include "ops/conv/microkernel.hpp"

namespace velours::conv {

/// im2col: copies the inputs under the kernel into one row for each of the task's pixels.
inline void gather_rows(const Task& task, float* rows) {
  const Convolution& layer = task.layer;
  const Size input = task.operands.size;
  const Size output = layer.output_size(input);
  const std::ptrdiff_t channels = layer.inputs;
  for (std::int64_t pixel = task.first; pixel < task.first + task.count; ++pixel) {
    const float* image = task.operands.input + pixel / output.area() * input.area() * channels;
    const int left = static_cast<int>(pixel % output.width) * layer.stride.width - layer.padding.width;
    const int top = static_cast<int>(pixel / output.width % output.height) * layer.stride.height - layer.padding.height;
    const int begin = std::max(left, 0);
    const int end = std::min(left + layer.kernel.width, input.width);
    for (int y = top; y < top + layer.kernel.height; ++y, rows += layer.kernel.width * channels) {
      const bool is_inside = y >= 0 && y < input.height && begin < end;
      if (!is_inside || end - begin < layer.kernel.width) std::fill_n(rows, layer.kernel.width * channels, 0.0F);
      if (is_inside)
        std::copy_n(image + (std::int64_t{y} * input.width + begin) * channels, (end - begin) * channels,
                    rows + (begin - left) * channels);
    }
  }
}

template <class Isa>
VELOURS_INLINE void convolve_directly(const Task& task) {
  using Micro = Microkernel<Isa>;
  constexpr std::ptrdiff_t kc = 16384 / sizeof(float) / Micro::nr;  // the depth of a panel that stays in the L1 cache
  constexpr std::ptrdiff_t strip_size = mr * Micro::nr;
  constexpr std::ptrdiff_t line = 64 / sizeof(float);
  constexpr int panels_at_once = 512 / Micro::nr;

  const Convolution& layer = task.layer;
  const std::ptrdiff_t depth = layer.kernel.area() * layer.inputs;
  const std::ptrdiff_t strips = (task.count + mr - 1) / mr;
  const bool is_matrix = layer.is_matrix();
  const std::ptrdiff_t sums_size = depth > kc ? panels_at_once * strips * strip_size : strip_size;
  float* const all_sums = scratch(sums_size + (is_matrix ? 0 : task.count * depth));
  const float* rows = is_matrix ? task.operands.input + task.first * depth : all_sums + sums_size;
  if (!is_matrix) gather_rows(task, all_sums + sums_size);

  const Epilogue<Isa> epilogue(task);
  const std::int64_t first_pixel = task.first;
  const int pixels = task.count;
  const std::ptrdiff_t prefetched_per_strip = std::min(kc, depth) * Micro::nr / strips / line * line + line;
  for (int first_panel = task.first_panel; first_panel < task.end_panel; first_panel += panels_at_once) {
    const int end_panel = std::min(first_panel + panels_at_once, task.end_panel);
    for (std::ptrdiff_t k = 0; k < depth; k += kc) {
      const std::ptrdiff_t length = std::min(kc, depth - k);
      const bool is_last = k + length == depth;
      for (std::ptrdiff_t panel = first_panel; panel < end_panel; ++panel) {
        const float* weights = layer.weights + (panel * depth + k) * Micro::nr;
        const float* bias = layer.bias + panel * Micro::nr;
        // Each strip prefetches its part of the weights that come next.
        const float* next = panel + 1 < end_panel ? weights + depth * Micro::nr
                            : is_last             ? weights
                                                  : layer.weights + (first_panel * depth + k + kc) * Micro::nr;
        float* sums = all_sums + (depth > kc ? (panel - first_panel) * strips * strip_size : 0);
        for (int row = 0; row < pixels; row += mr) {
          const int row_count = std::min(mr, pixels - row);
          for (std::ptrdiff_t i = 0; i < prefetched_per_strip; i += line) __builtin_prefetch(next + i, 0, 2);
          for (int r = 0; is_last && r < row_count; ++r) epilogue.prefetch(first_pixel + row + r, panel * Micro::nr);
          Micro::multiply(rows + row * depth + k, depth, row_count, weights, length, k == 0 ? bias : sums,
                          k == 0 ? 0 : Micro::nr, sums);
          for (int r = 0; is_last && r < row_count; ++r) {
            epilogue.write(first_pixel + row + r, panel * Micro::nr, Micro::at(sums + r * Micro::nr));
            epilogue.write(first_pixel + row + r, panel * Micro::nr + Micro::lanes,
                           Micro::at(sums + r * Micro::nr + Micro::lanes));
          }
          next += prefetched_per_strip;
          if (depth > kc) sums += strip_size;
        }
      }
    }
  }
}

}  // namespace velours::conv
