#include "ops/conv/convolution.hpp"

#include "ops/conv/kernels.hpp"

namespace velours::conv {

namespace {

template <class Input>
void run_tasks(const Convolution& convolution, const Input* input, const Operands& operands, Threads threads,
               std::size_t copy_bytes) {
  const Layer& layer = convolution.layer;
  const bool in_tiles = !convolution.is_depthwise && suits_tiles(layer) && fills_tiles(layer, operands.size);
  const bool copies_input = !convolution.is_depthwise && !layer.is_matrix();
  for_each_task({layer, operands, in_tiles}, copies_input ? copy_bytes : 0, panel_width(convolution.instruction_set),
                threads, [&](const Task& task) { run_kernel(convolution, input, task); });
}

}  // namespace

void convolve(const Convolution& convolution, const float* input, const Operands& operands, Threads threads) {
  run_tasks(convolution, input, operands, threads, sizeof(float));
}

bool has_bf16_weights(const Layer& layer) {
  constexpr int late_channels = 256;
  return !suits_tiles(layer) || layer.inputs >= late_channels;
}

void convolve(const Convolution& convolution, const Bf16* input, const Operands& operands, Threads threads) {
  run_tasks(convolution, input, operands, threads, has_bf16_weights(convolution.layer) ? sizeof(Bf16) : sizeof(float));
}

void convert(std::span<const float> values, Format format, void* output, Threads threads) {
  constexpr std::int64_t block = 16'384;
  threads.run(static_cast<int>(divided_up(std::ssize(values), block)), [&](int begin, int end) {
    for (std::int64_t first = begin * block; first < end * block; first += block) {
      run_kernel(values.subspan(first, std::min(block, std::ssize(values) - first)), format,
                 static_cast<std::byte*>(output) + first * format.type);
    }
  });
}

}  // namespace velours::conv
