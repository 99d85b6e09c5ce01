// A convolution as one GEMM, with a row for each output pixel.
#pragma once

#include <bit>
#include <type_traits>

#include "ops/conv/microkernel.hpp"
#include "ops/conv/window.hpp"

namespace velours::conv {

/// Rows are copied in whole chunks of so many values, so that much after the last one may be overwritten.
template <class Input, class Copy>
constexpr std::ptrdiff_t chunk_of = sizeof(Input) == sizeof(Copy) ? 32 : 16;

template <class Input, class Copy>
VELOURS_INLINE void copy_chunks(const Input* __restrict from, std::ptrdiff_t count, Copy* __restrict to) {
  constexpr std::ptrdiff_t chunk = chunk_of<Input, Copy>;
  using From [[gnu::vector_size(chunk * sizeof(Input)), gnu::aligned(1), gnu::may_alias]] = Input;
  using To [[gnu::vector_size(chunk * sizeof(Copy)), gnu::aligned(1), gnu::may_alias]] = Copy;
  // GCC makes the loop a call to memcpy, which a first layer's short rows are spared.
  *reinterpret_cast<To*>(to) = __builtin_convertvector(*reinterpret_cast<const From*>(from), To);
#pragma GCC unroll 1
  for (std::ptrdiff_t done = chunk; done < count; done += chunk)
    *reinterpret_cast<To*>(to + done) = __builtin_convertvector(*reinterpret_cast<const From*>(from + done), To);
}

VELOURS_INLINE void copy_chunks(const Bf16* __restrict from, std::ptrdiff_t count, float* __restrict to) {
  static_assert(chunk_of<Bf16, float> == Vectors512::lanes);
  for (std::ptrdiff_t done = 0; done < count; done += Vectors512::lanes)
    load<Vectors512>(*reinterpret_cast<Vectors512::Floats*>(to + done), from + done);
}

template <class Input, class Copy>
VELOURS_INLINE void copy_values(const Input* from, std::ptrdiff_t count, Copy* to) {
  std::copy_n(from, count, to);
}

VELOURS_INLINE void copy_values(const Bf16* from, std::ptrdiff_t count, float* to) {
  std::transform(from, from + count, to, [](Bf16 half) { return std::bit_cast<float>(std::uint32_t{half} << 16U); });
}

/// im2col: copies the inputs under the kernel into one row for each of the task's pixels.
template <class Input, class Copy>
VELOURS_INLINE void gather_rows(const Task& task, const Input* images, Input padding, Copy* rows,
                                std::ptrdiff_t row_stride) {
  const Layer layer = task.layer;
  const Size input = task.operands.size;
  const std::ptrdiff_t channels = layer.inputs;
  const std::ptrdiff_t length = layer.kernel.width * channels;
  const std::ptrdiff_t input_row = input.width * channels;
  const std::ptrdiff_t end_of_images = task.operands.images * input.area() * channels;
  Window window(task);
  for (int pixel = 0; pixel < task.count; ++pixel, window.advance()) {
    const Rect inside = window.inside();
    const std::ptrdiff_t count = (inside.x1 - inside.x0) * channels;
    std::ptrdiff_t first = ((window.image * input.height + window.top) * input.width + inside.x0) * channels;
    Copy* row = rows + pixel * row_stride;
    const bool is_whole =
        count == length && inside.y1 - inside.y0 == layer.kernel.height &&
        first + (layer.kernel.height - 1) * input_row + length + chunk_of<Input, Copy> <= end_of_images;
    if (is_whole) [[likely]] {
      for (int y = 0; y < layer.kernel.height; ++y, row += length, first += input_row)
        copy_chunks(images + first, length, row);
    } else {
      for (int y = window.top; y < window.top + layer.kernel.height; ++y, row += length, first += input_row) {
        std::fill_n(row, length, padding);
        if (count > 0 && y >= inside.y0 && y < inside.y1)
          copy_values(images + first, count, row + (inside.x0 - window.left) * channels);
      }
    }
    // Its weight is zero, but a NaN would survive that.
    if constexpr (std::is_same_v<Copy, Bf16>) *row = 0;
  }
}

/// `arithmetic` has the layer's data and types, and writes its sums. float_kernels.cpp has the simpler of the two.
template <class Arithmetic>
VELOURS_INLINE void convolve_directly(const Arithmetic& arithmetic, const Task& task) {
  using Micro = typename Arithmetic::Micro;
  using Element = typename Micro::Element;
  using Copy = typename Arithmetic::Copy;
  constexpr int mr = Micro::mr;
  constexpr std::ptrdiff_t kc = 16384 / sizeof(Element) / Micro::nr;  // the depth of a panel that stays in the L1 cache
  constexpr std::ptrdiff_t strip_size = mr * Micro::nr;
  constexpr std::ptrdiff_t line = 64 / sizeof(Element);
  constexpr std::ptrdiff_t group_size = 4 / sizeof(Copy);
  constexpr int panels_at_once = 512 / Micro::nr;

  const std::ptrdiff_t depth = divided_up(task.layer.depth(), group_size);
  const std::ptrdiff_t strips = divided_up(task.count, mr);
  const bool reads_in_place =
      std::is_same_v<typename Arithmetic::Input, Copy> && task.layer.is_matrix() && task.layer.inputs % group_size == 0;
  const std::ptrdiff_t sums_size = depth > kc ? panels_at_once * strips * strip_size : strip_size;
  auto* const all_sums =
      static_cast<Element*>(scratch(sums_size + (reads_in_place ? 0 : task.count * depth + chunk_of<Copy, Copy>)));
  const Element* rows = all_sums + sums_size;
  if (reads_in_place) {
    rows = reinterpret_cast<const Element*>(arithmetic.input) + task.first * depth;
  } else {
    gather_rows(task, arithmetic.input, arithmetic.padding, reinterpret_cast<Copy*>(all_sums + sums_size),
                depth * group_size);
  }

  const std::int64_t first_pixel = task.first;
  const int pixels = task.count;
  const std::ptrdiff_t prefetched_per_strip = std::min(kc, depth) * Micro::nr / strips / line * line + line;
  for (int first_panel = task.first_panel; first_panel < task.end_panel; first_panel += panels_at_once) {
    const int end_panel = std::min(first_panel + panels_at_once, task.end_panel);
    for (std::ptrdiff_t k = 0; k < depth; k += kc) {
      const std::ptrdiff_t length = std::min(kc, depth - k);
      const bool is_last = k + length == depth;
      for (std::ptrdiff_t panel = first_panel; panel < end_panel; ++panel) {
        const std::ptrdiff_t channel = panel * Micro::nr;
        const Element* weights = arithmetic.weights + (panel * depth + k) * Micro::nr;
        // Each strip prefetches its part of the weights that come next.
        const Element* next = panel + 1 < end_panel ? weights + depth * Micro::nr
                              : is_last             ? weights
                                                    : arithmetic.weights + (first_panel * depth + k + kc) * Micro::nr;
        Element* sums = all_sums + (depth > kc ? (panel - first_panel) * strips * strip_size : 0);
        for (int row = 0; row < pixels; row += mr) {
          const int row_count = std::min(mr, pixels - row);
          for (std::ptrdiff_t i = 0; i < prefetched_per_strip; i += line) __builtin_prefetch(next + i, 0, 2);
          for (int r = 0; is_last && r < row_count; ++r) arithmetic.epilogue.prefetch(first_pixel + row + r, channel);
          Micro::multiply(rows + row * depth + k, depth, row_count, weights, length,
                          k == 0 ? arithmetic.starts + channel : sums, k == 0 ? 0 : Micro::nr, sums);
          for (std::ptrdiff_t half = 0; is_last && half < Micro::nr; half += Micro::lanes) {
            typename Micro::Vector column[mr];
            for (int r = 0; r < mr; ++r) column[r] = Micro::at(sums + r * Micro::nr + half);
            arithmetic.template write<mr>(first_pixel + row, row_count, channel + half, column);
          }
          next += prefetched_per_strip;
          if (depth > kc) sums += strip_size;
        }
      }
    }
  }
}

}  // namespace velours::conv
