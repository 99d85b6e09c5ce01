// A convolution as one matrix product, with a row for each output pixel.
#pragma once

#include "conv/strip.hpp"

namespace velours::conv {

/// Copies the inputs under the kernel into one row for each of the share's pixels.
inline void gather_rows(const Share& share, float* rows) {
  const Convolution& layer = share.layer;
  const Size input = share.operands.size;
  const Size output = layer.output_size(input);
  const std::ptrdiff_t channels = layer.inputs;
  for (std::int64_t pixel = share.first; pixel < share.first + share.count; ++pixel) {
    const float* image = share.operands.input + pixel / output.area() * input.area() * channels;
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
VELOURS_INLINE void convolve_directly(const Share& share) {
  using S = Strip<Isa>;
  constexpr std::ptrdiff_t slice = 16384 / sizeof(float) / S::width;  // of a panel, to stay in the first cache
  constexpr std::ptrdiff_t strip_size = strip_rows * S::width;
  constexpr std::ptrdiff_t line = 64 / sizeof(float);
  constexpr int panels_at_once = 512 / S::width;

  const Convolution& layer = share.layer;
  const std::ptrdiff_t depth = layer.kernel.area() * layer.inputs;
  const std::ptrdiff_t strips = (share.count + strip_rows - 1) / strip_rows;
  const bool is_matrix = layer.is_matrix();
  const std::ptrdiff_t sums_size = depth > slice ? panels_at_once * strips * strip_size : strip_size;
  float* const all_sums = scratch(sums_size + (is_matrix ? 0 : share.count * depth));
  const float* rows = is_matrix ? share.operands.input + share.first * depth : all_sums + sums_size;
  if (!is_matrix) gather_rows(share, all_sums + sums_size);

  const Sink<Isa> sink(share);
  const std::int64_t first_pixel = share.first;
  const int pixels = share.count;
  const std::ptrdiff_t fetched_per_strip = std::min(slice, depth) * S::width / strips / line * line + line;
  for (int first_panel = share.first_panel; first_panel < share.end_panel; first_panel += panels_at_once) {
    const int end_panel = std::min(first_panel + panels_at_once, share.end_panel);
    for (std::ptrdiff_t k = 0; k < depth; k += slice) {
      const std::ptrdiff_t length = std::min(slice, depth - k);
      const bool is_last = k + length == depth;
      for (std::ptrdiff_t panel = first_panel; panel < end_panel; ++panel) {
        const float* weights = layer.weights + (panel * depth + k) * S::width;
        const float* bias = layer.bias + panel * S::width;
        // Each strip fetches its part of the weights that come next.
        const float* next = panel + 1 < end_panel ? weights + depth * S::width
                            : is_last             ? weights
                                                  : layer.weights + (first_panel * depth + k + slice) * S::width;
        float* sums = all_sums + (depth > slice ? (panel - first_panel) * strips * strip_size : 0);
        for (int row = 0;
             row<pixels; row += strip_rows, next += fetched_per_strip, sums += depth> slice ? strip_size : 0) {
          const int row_count = std::min(strip_rows, pixels - row);
          for (std::ptrdiff_t i = 0; i < fetched_per_strip; i += line) __builtin_prefetch(next + i, 0, 2);
          for (int r = 0; is_last && r < row_count; ++r) sink.fetch(first_pixel + row + r, panel * S::width);
          S::multiply(rows + row * depth + k, depth, row_count, weights, length, k == 0 ? bias : sums,
                      k == 0 ? 0 : S::width, sums);
          for (int r = 0; is_last && r < row_count; ++r) {
            sink.write(first_pixel + row + r, panel * S::width, S::at(sums + r * S::width));
            sink.write(first_pixel + row + r, panel * S::width + S::lanes, S::at(sums + r * S::width + S::lanes));
          }
        }
      }
    }
  }
}

}  // namespace velours::conv
