// Float32 and bf16 convolutions on the CPU.
#pragma once

#include <span>

#include "ops/conv/instruction_set.hpp"
#include "ops/conv/layer.hpp"

namespace velours::conv {

/// A depthwise layer's channels are a multiple of this.
constexpr int depthwise_step = 8;

struct Convolution {
  Layer layer;
  InstructionSet instruction_set = InstructionSet::avx2;
  /// By panel, kernel row, kernel column, input channel, and output channel within the panel. Both these and the bias
  /// are filled up to whole panels.
  const void* weights = nullptr;
  const float* bias = nullptr;
  bool is_depthwise = false;  ///< Each output channel reads only the input channel of its own number.
};

/// An output value depends neither on the other images nor on the number of threads.
void convolve(const Convolution& convolution, const float* input, const Operands& operands, Threads threads);

/// Whether a layer with inputs in bf16 has such weights too. Each is then beside that of the next input channel, and
/// a last one beside a zero. Tiles enlarge rounding errors some times over. So those with few channels keep to float32:
/// they come early in a network, where errors matter most.
bool has_bf16_weights(const Layer& layer);

/// Only for `avx512_bf16`, and not for a depthwise layer. The sums are float32.
void convolve(const Convolution& convolution, const Bf16* input, const Operands& operands, Threads threads);

/// Bytes saturate, and their halves are rounded up.
void convert(std::span<const float> values, Format format, void* output, Threads threads);

}  // namespace velours::conv
