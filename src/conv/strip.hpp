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

  /// Writes one vector of one output pixel, as far as the layer has such channels. A NaN passes the ReLU.
  VELOURS_INLINE static void finish(const Share& share, std::int64_t pixel, std::ptrdiff_t channel,
                                    const Vector& sums) {
    const std::ptrdiff_t offset = pixel * share.layer.outputs + channel;
    const float* residual = share.operands.residual;
    if (channel + lanes <= share.layer.outputs) {
      const Vector value = residual != nullptr ? sums + at(residual + offset) : sums;
      at(share.operands.output + offset) = share.layer.relu ? (value < 0 ? 0 : value) : value;
      return;
    }
    for (std::ptrdiff_t lane = 0; channel + lane < share.layer.outputs; ++lane) {
      const float value = sums[lane] + (residual != nullptr ? residual[offset + lane] : 0);
      share.operands.output[offset + lane] = share.layer.relu && value < 0 ? 0 : value;
    }
  }
};

}  // namespace velours::conv
