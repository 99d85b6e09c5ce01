// Int8 convolutions on the CPU. The sums are exact, so every instruction set gives the same ones.
#pragma once

#include <span>
#include <vector>

#include "ops/conv/instruction_set.hpp"
#include "ops/conv/layer.hpp"

namespace velours::conv {

/// With more products to an output, a sum could pass 32 bits.
constexpr std::int64_t max_int8_depth = 65'536;

struct Int8Convolution {
  /// `rows` has the weights by output channel, kernel row, kernel column and input channel, from −127 to 127. Each
  /// output channel has a scale for them, and a bias.
  Int8Convolution(const Layer& its_layer, InstructionSet set, std::span<const std::int8_t> rows,
                  std::span<const float> row_scales, std::span<const float> row_bias, Quantization its_input);

  /// One instruction multiplies so many neighbouring inputs for each output: 4 as bytes, or 2 as 16-bit words.
  [[nodiscard]] int group_size() const { return has_quads ? 4 : 2; }
  [[nodiscard]] std::int64_t groups() const { return (layer.depth() + group_size() - 1) / group_size(); }

  Layer layer;
  InstructionSet instruction_set;
  Quantization input;
  bool takes_tiles;
  bool has_quads;
  std::vector<std::uint32_t> weights;  ///< By panel, group, and output channel within the panel.
  // By output channel, filled up to whole panels.
  std::vector<std::uint32_t> offsets;  ///< Each takes the input's zero point out of a sum.
  std::vector<float> scales;
  std::vector<float> bias;
};

void convolve(const Int8Convolution& convolution, const std::uint8_t* input, const Operands& operands, Threads threads);

}  // namespace velours::conv
