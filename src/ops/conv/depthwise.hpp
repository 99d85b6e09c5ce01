// A convolution in which each output channel reads only the input channel of its own number.
#pragma once

#include "ops/conv/convolution.hpp"
#include "ops/conv/epilogue.hpp"
#include "ops/conv/window.hpp"

namespace velours::conv {

/// `Count` vectors of channels at a time, from `first` to `end`. They must not reach from one panel into the next.
template <class Vectors, int Count>
VELOURS_INLINE void convolve_channels(const Convolution& convolution, const float* images, const Task& task,
                                      std::ptrdiff_t first, std::ptrdiff_t end) {
  using Floats = typename Vectors::Floats;
  const Layer layer = task.layer;
  const Epilogue<Vectors> epilogue(layer, task.operands);
  const Size input = task.operands.size;
  const std::ptrdiff_t channels = layer.outputs;
  const std::ptrdiff_t width = panel_width(convolution.instruction_set);
  Window window(task);
  for (std::int64_t pixel = task.first; first < end && pixel < task.first + task.count; ++pixel, window.advance()) {
    const float* image = images + window.image * input.area() * channels;
    const Rect inside = window.inside();
    for (std::ptrdiff_t channel = first; channel < end; channel += Count * Vectors::lanes) {
      const std::ptrdiff_t in_panel = channel & (width - 1);
      const float* weights =
          static_cast<const float*>(convolution.weights) + (channel - in_panel) * layer.kernel.area() + in_panel;
      Floats sums[Count];
      for (int i = 0; i < Count; ++i) load<Vectors>(sums[i], convolution.bias + channel + i * Vectors::lanes);
      for (std::ptrdiff_t y = inside.y0; y < inside.y1; ++y) {
        const float* values = image + (y * input.width + inside.x0) * channels + channel;
        const float* factors = weights + ((y - window.top) * layer.kernel.width + inside.x0 - window.left) * width;
        for (int x = inside.x0; x < inside.x1; ++x, values += channels, factors += width) {
          for (int i = 0; i < Count; ++i)
            sums[i] += reinterpret_cast<const Floats*>(values)[i] * reinterpret_cast<const Floats*>(factors)[i];
        }
      }
      for (int i = 0; i < Count; ++i) epilogue.template write<1>(pixel, 1, channel + i * Vectors::lanes, &sums[i]);
    }
  }
}

template <class Vectors>
VELOURS_INLINE void convolve_depthwise(const Convolution& convolution, const float* images, const Task& task) {
  static_assert(depthwise_step == Vectors256::lanes);
  constexpr std::ptrdiff_t width = 2 * Vectors::lanes;
  const std::ptrdiff_t end = std::min<std::ptrdiff_t>(task.end_panel * width, task.layer.outputs);
  convolve_channels<Vectors, 2>(convolution, images, task, task.first_panel * width, end / width * width);
  convolve_channels<Vectors256, 1>(convolution, images, task, end / width * width, end);
}

}  // namespace velours::conv
