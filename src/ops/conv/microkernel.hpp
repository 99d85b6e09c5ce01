// The GEMM microkernel. Like the other kernels, it is inlined into one function for each instruction set.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "ops/conv/task.hpp"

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

/// Keeps MR × NR sums in registers: a strip of MR pixels, by a panel of NR output channels.
template <class Isa>
struct Microkernel {
  using Vector = typename Isa::Vector;
  static constexpr std::ptrdiff_t lanes = sizeof(Vector) / sizeof(float);
  static constexpr std::ptrdiff_t nr = 2 * lanes;

  VELOURS_INLINE static const Vector& at(const float* values) { return *reinterpret_cast<const Vector*>(values); }
  VELOURS_INLINE static Vector& at(float* values) { return *reinterpret_cast<Vector*>(values); }

  /// `sums` = `start` + `left` × `panel`, over `depth`. A `start_stride` of 0 gives each row the same start. If there
  /// are fewer `rows` on the left than a strip has, the last stands in for the others.
  VELOURS_INLINE static void multiply(const float* left, std::ptrdiff_t left_stride, int rows, const float* panel,
                                      std::ptrdiff_t depth, const float* start, std::ptrdiff_t start_stride,
                                      float* sums) {
    const float* row[mr];
    Vector low[mr];
    Vector high[mr];
#pragma GCC unroll 6
    for (int r = 0; r < mr; ++r) {
      row[r] = left + std::min(r, rows - 1) * left_stride;
      low[r] = at(start + r * start_stride);
      high[r] = at(start + r * start_stride + lanes);
    }
#pragma GCC unroll 4
    for (std::ptrdiff_t k = 0; k < depth; ++k) {
      const Vector first = at(panel);
      const Vector second = at(panel + lanes);
#pragma GCC unroll 6
      for (int r = 0; r < mr; ++r) {
        low[r] += row[r][k] * first;
        high[r] += row[r][k] * second;
      }
      panel += nr;
    }
#pragma GCC unroll 6
    for (int r = 0; r < mr; ++r) {
      at(sums + r * nr) = low[r];
      at(sums + r * nr + lanes) = high[r];
    }
  }
};

/// Adds the residual to finished sums, applies the ReLU, and stores them. It copies the task's fields, which the
/// compiler would otherwise read again after each store.
template <class Isa>
struct Epilogue {
  using Micro = Microkernel<Isa>;

  VELOURS_INLINE explicit Epilogue(const Task& task)
      : output(task.operands.output),
        residual(task.operands.residual),
        channels(task.layer.outputs),
        relu(task.layer.relu) {}

  VELOURS_INLINE void prefetch(std::int64_t pixel, std::ptrdiff_t channel) const {
    __builtin_prefetch(output + pixel * channels + channel, 1);
    if (residual != nullptr) __builtin_prefetch(residual + pixel * channels + channel);
  }

  /// Writes one vector of one output pixel, as far as the layer has such channels. A NaN passes the ReLU.
  VELOURS_INLINE void write(std::int64_t pixel, std::ptrdiff_t channel, const typename Isa::Vector& sums) const {
    const std::ptrdiff_t offset = pixel * channels + channel;
    if (channel + Micro::lanes <= channels) {
      const typename Isa::Vector value = residual != nullptr ? sums + Micro::at(residual + offset) : sums;
      Micro::at(output + offset) = relu ? (value < 0 ? 0 : value) : value;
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
