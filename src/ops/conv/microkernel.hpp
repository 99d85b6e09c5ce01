// The GEMM microkernel.
#pragma once

#include "ops/conv/task.hpp"
#include "ops/conv/vectors.hpp"

namespace velours::conv {

/// Keeps MR × NR sums in registers: a strip of MR pixels, by a panel of NR output channels. `Product` has the types,
/// and `add`, which multiplies one element by a vector. An element is a float, or a group of small integers.
template <class Product>
struct Microkernel {
  using Element = typename Product::Element;
  using Vector = typename Product::Vector;
  static constexpr std::ptrdiff_t lanes = sizeof(Vector) / sizeof(Element);
  static constexpr std::ptrdiff_t nr = 2 * lanes;
  static constexpr int mr = strip_height(nr);

  VELOURS_INLINE static const Vector& at(const Element* values) { return *reinterpret_cast<const Vector*>(values); }
  VELOURS_INLINE static Vector& at(Element* values) { return *reinterpret_cast<Vector*>(values); }

  /// `sums` = `start` + `left` × `panel`, over `depth`. A `start_stride` of 0 gives each row the same start. If there
  /// are fewer `rows` on the left than a strip has, the last stands in for the others.
  VELOURS_INLINE static void multiply(const Element* left, std::ptrdiff_t left_stride, int rows, const Element* panel,
                                      std::ptrdiff_t depth, const Element* start, std::ptrdiff_t start_stride,
                                      Element* sums) {
    const Element* row[mr];
    Vector low[mr];
    Vector high[mr];
#pragma GCC unroll 8
    for (int r = 0; r < mr; ++r) {
      row[r] = left + std::min(r, rows - 1) * left_stride;
      low[r] = at(start + r * start_stride);
      high[r] = at(start + r * start_stride + lanes);
    }
#pragma GCC unroll 4
    for (std::ptrdiff_t k = 0; k < depth; ++k) {
      const Vector first = at(panel);
      const Vector second = at(panel + lanes);
#pragma GCC unroll 8
      for (int r = 0; r < mr; ++r) {
        Product::add(low[r], row[r] + k, first);
        Product::add(high[r], row[r] + k, second);
      }
      panel += nr;
    }
#pragma GCC unroll 8
    for (int r = 0; r < mr; ++r) {
      at(sums + r * nr) = low[r];
      at(sums + r * nr + lanes) = high[r];
    }
  }
};

}  // namespace velours::conv
