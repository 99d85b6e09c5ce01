// The vectors of each width. Functions pass them by reference, as the way to pass one by value depends on the
// instruction set. Comparisons stay in here: outside a function with the target, GCC makes them lane by lane.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/conv/layer.hpp"
#include "ops/conv/target.hpp"

namespace velours::conv {

// NOLINTBEGIN(portability-simd-intrinsics)
struct Vectors256 {
  static constexpr std::ptrdiff_t lanes = 8;
  using Floats [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = float;
  using Ints [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = std::int32_t;
  using Sums [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = std::uint32_t;  // they may wrap around
  using Words [[gnu::vector_size(32), gnu::aligned(2), gnu::may_alias]] = std::int16_t;
  // These two have one value for each lane.
  using Halves [[gnu::vector_size(16), gnu::aligned(2), gnu::may_alias]] = std::uint16_t;
  using Bytes [[gnu::vector_size(8), gnu::aligned(1), gnu::may_alias]] = std::uint8_t;

  // A NaN passes both.
  VELOURS_TARGET("avx2") static void at_least(Floats& x, float least) { x = _mm256_max_ps(_mm256_set1_ps(least), x); }
  VELOURS_TARGET("avx2") static void at_most(Floats& x, float most) { x = _mm256_min_ps(_mm256_set1_ps(most), x); }
};

struct Vectors512 {
  static constexpr std::ptrdiff_t lanes = 16;
  using Floats [[gnu::vector_size(64), gnu::aligned(4), gnu::may_alias]] = float;
  using Ints [[gnu::vector_size(64), gnu::aligned(4), gnu::may_alias]] = std::int32_t;
  using Sums [[gnu::vector_size(64), gnu::aligned(4), gnu::may_alias]] = std::uint32_t;
  using Words [[gnu::vector_size(64), gnu::aligned(2), gnu::may_alias]] = std::int16_t;
  using Halves [[gnu::vector_size(32), gnu::aligned(2), gnu::may_alias]] = std::uint16_t;
  using Bytes [[gnu::vector_size(16), gnu::aligned(1), gnu::may_alias]] = std::uint8_t;

  VELOURS_TARGET("avx512f") static void at_least(Floats& x, float least) {
    x = _mm512_max_ps(_mm512_set1_ps(least), x);
  }
  VELOURS_TARGET("avx512f") static void at_most(Floats& x, float most) { x = _mm512_min_ps(_mm512_set1_ps(most), x); }
};
// NOLINTEND(portability-simd-intrinsics)

template <class Vectors>
VELOURS_INLINE void load(typename Vectors::Floats& values, const float* from) {
  values = *reinterpret_cast<const typename Vectors::Floats*>(from);
}

template <class Vectors>
VELOURS_INLINE void load(typename Vectors::Floats& values, const Bf16* from) {
  const auto bits =
      __builtin_convertvector(*reinterpret_cast<const typename Vectors::Halves*>(from), typename Vectors::Sums);
  values = reinterpret_cast<typename Vectors::Floats>(bits << 16);
}

}  // namespace velours::conv
