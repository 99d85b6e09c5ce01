// The parts of a network's layer that are not a matrix product. All tensors have the channels last.
#pragma once

#include "device/gpu/kernels/short_floats.hpp"
#include "ops/boxes.hpp"
#include "ops/conv/layer.hpp"
#include "ops/conv/tile_transforms.hpp"

namespace velours::gpu {

/// What follows a layer's sums. A NaN passes either activation.
struct Epilogue {
  const float* bias = nullptr;
  conv::Activation activation = conv::Activation::none;
  bool adds_last = false;

  VELOURS_HOST_DEVICE float operator()(float sum, unsigned channel, float residual) const {
    float value = sum + bias[channel] + (adds_last ? 0 : residual);
    if (activation == conv::Activation::relu) value = greater(value, 0.0F);
    if (activation == conv::Activation::silu) value *= sigmoid(value);
    return adds_last ? value + residual : value;
  }
};

/// As many neighbouring channels as one load takes.
template <class Number>
struct alignas(16) Packet {
  static constexpr unsigned size = 16 / sizeof(Number);

  Number numbers[size];
};

/// A thread for each packet of the sums, which it changes in place.
template <class Number>
struct FinishLayer {
  Epilogue epilogue;
  unsigned packets_per_pixel;
  const Packet<Number>* residual;  // may be null
  Packet<Number>* sums;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const unsigned first_channel = static_cast<unsigned>(thread) % packets_per_pixel * Packet<Number>::size;
    Packet<Number> own = sums[thread];
    const Packet<Number> added = residual != nullptr ? residual[thread] : Packet<Number>{};
    for (unsigned i = 0; i < Packet<Number>::size; ++i)
      store(own.numbers[i], epilogue(widened(own.numbers[i]), first_channel + i, widened(added.numbers[i])));
    sums[thread] = own;
  }
};

// Winograd's F(4×4, 3×3). Weights and inputs are spread over 36 planes, each pair of planes is multiplied as matrices,
// and the outputs are gathered from the 36 products.

struct Scalars {
  using Floats = float;
};
using Transforms = conv::TileTransforms<Scalars>;

/// Some of the tiles that cover a layer's output, which are numbered by image, row and column.
struct TileRange {
  struct Corner {
    std::int64_t image;
    int x;
    int y;
  };

  unsigned columns;
  unsigned rows;
  unsigned first;
  unsigned count;

  [[nodiscard]] VELOURS_HOST_DEVICE Corner corner_of(unsigned tile) const {
    const unsigned row = (first + tile) / columns;
    return {row / rows, static_cast<int>((first + tile) % columns) * conv::tile_side,
            static_cast<int>(row % rows) * conv::tile_side};
  }
};

/// A thread for each output and input channel, which is the order of each plane.
struct SpreadWeights {
  const float* weights;  // by output, row, column and input
  unsigned inputs;
  unsigned outputs;
  float* planes;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const auto index = static_cast<unsigned>(thread);
    const float* kernel = weights + std::int64_t{9} * (index - index % inputs) + index % inputs;
    float half_done[3][conv::points];
    float line[3];
    for (int x = 0; x < 3; ++x) {
      for (int y = 0; y < 3; ++y) line[y] = kernel[(3 * y + x) * std::int64_t{inputs}];
      Transforms::spread_weights(line, half_done[x]);
    }
    for (int y = 0; y < conv::points; ++y) {
      float done[conv::points];
      for (int x = 0; x < 3; ++x) line[x] = half_done[x][y];
      Transforms::spread_weights(line, done);
      for (int x = 0; x < conv::points; ++x) planes[(y * conv::points + x) * inputs * outputs + thread] = done[x];
    }
  }
};

/// A thread for each tile and channel, which is the order of each plane.
struct SpreadInputs {
  const float* input;
  Size size;
  Size padding;
  unsigned channels;
  TileRange tiles;
  float* planes;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const auto index = static_cast<unsigned>(thread);
    const TileRange::Corner corner = tiles.corner_of(index / channels);
    const float* image = input + corner.image * size.height * size.width * channels + index % channels;
    float half_done[conv::points][conv::points];
    float line[conv::points];
    for (int column = 0; column < conv::points; ++column) {
      for (int row = 0; row < conv::points; ++row) {
        const int x = corner.x + column - padding.width;
        const int y = corner.y + row - padding.height;
        const bool is_inside = x >= 0 && x < size.width && y >= 0 && y < size.height;
        line[row] = is_inside ? image[(std::int64_t{y} * size.width + x) * channels] : 0;
      }
      Transforms::spread_inputs(line, half_done[column]);
    }
    for (int y = 0; y < conv::points; ++y) {
      float done[conv::points];
      for (int x = 0; x < conv::points; ++x) line[x] = half_done[x][y];
      Transforms::spread_inputs(line, done);
      for (int x = 0; x < conv::points; ++x) planes[(y * conv::points + x) * tiles.count * channels + thread] = done[x];
    }
  }
};

/// A thread for each tile and channel, as above.
struct GatherOutputs {
  const float* planes;
  Size size;
  unsigned channels;
  TileRange tiles;
  Epilogue epilogue;
  const float* residual;  // may be null
  float* output;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const auto index = static_cast<unsigned>(thread);
    const TileRange::Corner corner = tiles.corner_of(index / channels);
    const unsigned channel = index % channels;
    float half_done[conv::points][conv::tile_side];
    float line[conv::points];
    for (int x = 0; x < conv::points; ++x) {
      for (int y = 0; y < conv::points; ++y) line[y] = planes[(y * conv::points + x) * tiles.count * channels + thread];
      Transforms::gather_outputs(line, half_done[x]);
    }
    for (int y = 0; y < conv::tile_side; ++y) {
      float done[conv::tile_side];
      for (int x = 0; x < conv::points; ++x) line[x] = half_done[x][y];
      Transforms::gather_outputs(line, done);
      const std::int64_t first_pixel = (corner.image * size.height + corner.y + y) * size.width + corner.x;
      for (int x = 0; x < conv::tile_side; ++x) {
        if (corner.y + y >= size.height || corner.x + x >= size.width) continue;
        const std::int64_t at = (first_pixel + x) * channels + channel;
        output[at] = epilogue(done[x], channel, residual != nullptr ? residual[at] : 0);
      }
    }
  }
};

}  // namespace velours::gpu
