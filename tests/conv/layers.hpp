// Convolutions by their definition, and random ones to hold the kernels against it.
#pragma once

#include <random>
#include <vector>

#include "ops/conv/layer.hpp"

namespace velours::conv {

inline void in_turn(int count, const std::function<void(int, int)>& work) {
  for (int i = 0; i < count; ++i) work(i, i + 1);
}

/// Calls `visit(tap, input pixel)` for each place of the kernel that lies on the image.
inline void for_each_tap(const Layer& layer, Size size, std::int64_t pixel, const auto& visit) {
  const Size sides = layer.output_size(size);
  for (std::int64_t tap = 0; tap < layer.kernel.area(); ++tap) {
    const std::int64_t x = pixel % sides.width * layer.stride.width + tap % layer.kernel.width - layer.padding.width;
    const std::int64_t y =
        pixel / sides.width % sides.height * layer.stride.height + tap / layer.kernel.width - layer.padding.height;
    if (x >= 0 && y >= 0 && x < size.width && y < size.height)
      visit(tap, (pixel / sides.area() * size.height + y) * size.width + x);
  }
}

inline double finished(const Layer& layer, double sum, double residual) {
  if (!layer.adds_last) sum += residual;
  if (layer.activation == Activation::relu) sum = std::max(sum, 0.0);
  if (layer.activation == Activation::silu) sum /= 1 + std::exp(-sum);
  return layer.adds_last ? sum + residual : sum;
}

struct Dice {
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random); }
  bool toss() { return between(0, 1) == 1; }

  /// In turn: any kernel, one for tiles, and a matrix.
  Layer layer(int round) {
    Layer one{.inputs = between(1, 20), .outputs = between(1, 40)};
    if (round % 3 == 0) {
      one.kernel = {between(1, 5), between(1, 5)};
      one.stride = {between(1, 3), between(1, 3)};
      one.padding = {between(0, 6), between(0, 2)};
    } else if (round % 3 == 1) {
      one = {16 * between(1, 2), between(16, 40), {3, 3}, {1, 1}, {between(0, 2), between(0, 1)}};
    }
    one.activation = static_cast<Activation>(between(0, 2));
    one.adds_last = toss();
    return one;
  }

  std::minstd_rand random;
};

}  // namespace velours::conv
