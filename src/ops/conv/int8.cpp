#include "ops/conv/int8.hpp"

#include <cstdlib>

#include "ops/conv/kernels.hpp"

namespace velours::conv {
namespace {

/// Whether no input can take a sum past what tiles compute exactly.
bool has_small_sums(const Layer& layer, std::span<const std::int8_t> rows) {
  for (; !rows.empty(); rows = rows.subspan(layer.depth())) {
    int sum = 0;
    int magnitude = 0;
    for (const std::int8_t weight : rows.first(layer.depth())) {
      sum += weight;
      magnitude += std::abs(weight);
    }
    const int of_one_sign = (magnitude + std::abs(sum)) / 2;
    if (255 * of_one_sign >= tile_sum_limit) return false;
  }
  return true;
}

bool has_vnni(InstructionSet set) { return set == InstructionSet::avx_vnni || set >= InstructionSet::avx512_vnni; }

}  // namespace

Int8Convolution::Int8Convolution(const Layer& its_layer, InstructionSet set, std::span<const std::int8_t> rows,
                                 std::span<const float> row_scales, std::span<const float> row_bias,
                                 Quantization its_input)
    : layer(its_layer),
      instruction_set(set),
      input(its_input),
      takes_tiles(suits_tiles(layer) && has_small_sums(layer, rows)),
      has_quads(has_vnni(set) && !takes_tiles) {
  const std::int64_t width = panel_width(set);
  const std::int64_t channels = divided_up(layer.outputs, width) * width;
  weights.resize(channels * groups());
  offsets.resize(channels);
  scales.resize(channels);
  bias.resize(channels);
  const std::int64_t depth = layer.depth();
  const unsigned bits = 32 / group_size();
  for (std::int64_t channel = 0; channel < layer.outputs; ++channel) {
    std::uint32_t* group = &weights[channel / width * groups() * width + channel % width];
    unsigned shift = 0;
    int sum = 0;
    for (const std::int8_t weight : rows.subspan(channel * depth, depth)) {
      if (shift == 32) {
        shift = 0;
        group += width;
      }
      *group |= (static_cast<std::uint32_t>(weight) & ((1U << bits) - 1)) << shift;
      shift += bits;
      sum += weight;
    }
    offsets[channel] = static_cast<std::uint32_t>(-sum * input.zero_point);
    scales[channel] = row_scales[channel] * input.scale;
    bias[channel] = row_bias[channel];
  }
}

void convolve(const Int8Convolution& convolution, const std::uint8_t* input, const Operands& operands,
              Threads threads) {
  const Layer& layer = convolution.layer;
  const bool in_tiles = convolution.takes_tiles && fills_tiles(layer, operands.size);
  for_each_task({layer, operands, in_tiles}, convolution.has_quads ? 1 : 2, panel_width(convolution.instruction_set),
                threads, [&](const Task& task) { run_kernel(convolution, input, task); });
}

}  // namespace velours::conv
