// The innermost product. Like the other kernels, it is inlined into one function for each instruction set.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "conv/share.hpp"

#define VELOURS_INLINE [[gnu::always_inline]] inline

namespace velours::conv {

using Floats8 [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = float;
using Floats16 [[gnu::vector_size(64), gnu::aligned(4), gnu::may_alias]] = float;

struct Avx2 {
  using Vector = Floats8;
};
struct Avx512 {
  using Vector = Floats16;
};

template <class Isa>
struct Strip {
  using Vector = typename Isa::Vector;
  static constexpr std::ptrdiff_t lanes = sizeof(Vector) / sizeof(float);
  static constexpr std::ptrdiff_t width = 2 * lanes;

  VELOURS_INLINE static const Vector& at(const float* values) { return *reinterpret_cast<const Vector*>(values); }
  VELOURS_INLINE static Vector& at(float* values) { return *reinterpret_cast<Vector*>(values); }

  /// `sums` = `start` + `left` × `panel`, over `depth`. A `start_stride` of 0 gives each row the same start. If there
  /// are fewer `rows` on the left than a strip has, the last stands in for the others.
  VELOURS_INLINE static void multiply(const float* left, std::ptrdiff_t left_stride, int rows, const float* panel,
                                      std::ptrdiff_t depth, const float* start, std::ptrdiff_t start_stride,
                                      float* sums) {
    const float* row[strip_rows];
    Vector low[strip_rows];
    Vector high[strip_rows];
#pragma GCC unroll 6
    for (int r = 0; r < strip_rows; ++r) {
      row[r] = left + std::min(r, rows - 1) * left_stride;
      low[r] = at(start + r * start_stride);
      high[r] = at(start + r * start_stride + lanes);
    }
#pragma GCC unroll 4
    for (std::ptrdiff_t k = 0; k < depth; ++k, panel += width) {
      const Vector first = at(panel);
      const Vector second = at(panel + lanes);
#pragma GCC unroll 6
      for (int r = 0; r < strip_rows; ++r) {
        low[r] += row[r][k] * first;
        high[r] += row[r][k] * second;
      }
    }
#pragma GCC unroll 6
    for (int r = 0; r < strip_rows; ++r) {
      at(sums + r * width) = low[r];
      at(sums + r * width + lanes) = high[r];
    }
  }
};

/// Where sums go. It is a copy of these fields, which a write to the output would otherwise make the compiler read
/// again.
template <class Isa>
struct Sink {
  using S = Strip<Isa>;

  VELOURS_INLINE explicit Sink(const Share& share)
      : output(share.operands.output),
        residual(share.operands.residual),
        channels(share.layer.outputs),
        relu(share.layer.relu) {}

  VELOURS_INLINE void fetch(std::int64_t pixel, std::ptrdiff_t channel) const {
    __builtin_prefetch(output + pixel * channels + channel, 1);
    if (residual != nullptr) __builtin_prefetch(residual + pixel * channels + channel);
  }

  /// Writes one vector of one output pixel, as far as the layer has such channels. A NaN passes the ReLU.
  VELOURS_INLINE void write(std::int64_t pixel, std::ptrdiff_t channel, const typename Isa::Vector& sums) const {
    const std::ptrdiff_t offset = pixel * channels + channel;
    if (channel + S::lanes <= channels) {
      const typename Isa::Vector value = residual != nullptr ? sums + S::at(residual + offset) : sums;
      S::at(output + offset) = relu ? (value < 0 ? 0 : value) : value;
      return;
    }
    for (std::ptrdiff_t lane = 0; channel + lane < channels; ++lane) {
      const float value = sums[lane] + (residual != nullptr ? residual[offset + lane] : 0);
      output[offset + lane] = relu && value < 0 ? 0 : value;
    }
  }

  float* output;
  const float* residual;
  std::ptrdiff_t channels;
  bool relu;
};

}  // namespace velours::conv
