// The one-dimensional transforms of Winograd's F(4×4, 3×3) in float32, for the CPU's vectors and a GPU's threads.
#pragma once

#include <cstddef>
#include <numbers>

#include "mask/host_device.hpp"

namespace velours::conv {

/// The sides of a tile's output and of its input.
constexpr int tile_side = 4;
constexpr std::ptrdiff_t points = tile_side + 2;

/// The polynomials are taken at 0, ±1/√2, ±√2 and infinity, which rounds several times less than whole numbers.
/// It takes a type that names `Floats`, as a template argument would lose a vector's alignment.
template <class Vectors>
struct TileTransforms {
  using Value = typename Vectors::Floats;

  static constexpr float far = std::numbers::sqrt2_v<float>;
  static constexpr float near = far / 2;
  /// A kernel's polynomial at each point, over the product of that point's distances from the others.
  static constexpr float weight_factors[points][3] = {{1, 0, 0},
                                                      {-2.0F / 3, -2 * near / 3, -1.0F / 3},
                                                      {-2.0F / 3, 2 * near / 3, -1.0F / 3},
                                                      {1.0F / 6, far / 6, 1.0F / 3},
                                                      {1.0F / 6, -far / 6, 1.0F / 3},
                                                      {0, 0, 1}};

  [[gnu::always_inline]] VELOURS_HOST_DEVICE static void spread_inputs(const Value* d, Value* out) {
    const Value even_near = d[4] - 2 * d[2];
    const Value odd_near = near * d[3] - far * d[1];
    const Value even_far = d[4] - 0.5F * d[2];
    const Value odd_far = far * d[3] - near * d[1];
    out[0] = d[0] - 2.5F * d[2] + d[4];
    out[1] = even_near + odd_near;
    out[2] = even_near - odd_near;
    out[3] = even_far + odd_far;
    out[4] = even_far - odd_far;
    out[5] = d[1] - 2.5F * d[3] + d[5];
  }

  [[gnu::always_inline]] VELOURS_HOST_DEVICE static void spread_weights(const Value* g, Value* out) {
    // Copies, since a GPU cannot read the table.
    constexpr float at_near[] = {weight_factors[1][0], weight_factors[1][1], weight_factors[1][2]};
    constexpr float at_far[] = {weight_factors[3][0], weight_factors[3][1], weight_factors[3][2]};
    const Value even_near = at_near[0] * g[0] + at_near[2] * g[2];
    const Value even_far = at_far[0] * g[0] + at_far[2] * g[2];
    out[0] = g[0];
    out[1] = even_near + at_near[1] * g[1];
    out[2] = even_near - at_near[1] * g[1];
    out[3] = even_far + at_far[1] * g[1];
    out[4] = even_far - at_far[1] * g[1];
    out[5] = g[2];
  }

  [[gnu::always_inline]] VELOURS_HOST_DEVICE static void gather_outputs(const Value* m, Value* out) {
    const Value even_near = m[1] + m[2];
    const Value odd_near = m[1] - m[2];
    const Value even_far = m[3] + m[4];
    const Value odd_far = m[3] - m[4];
    out[0] = m[0] + even_near + even_far;
    out[1] = near * odd_near + far * odd_far;
    out[2] = 0.5F * even_near + 2 * even_far;
    out[3] = near / 2 * odd_near + 2 * far * odd_far + m[5];
  }
};

}  // namespace velours::conv
