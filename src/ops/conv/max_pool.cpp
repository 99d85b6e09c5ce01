#include "ops/conv/max_pool.hpp"

#include "ops/conv/window.hpp"

namespace velours::conv {

void max_pool(const Layer& layer, const std::uint8_t* input, const Operands& operands, Threads threads) {
  const std::ptrdiff_t channels = layer.outputs;
  for_each_task({layer, operands}, /*copy_bytes=*/0, /*panel_width=*/layer.outputs, threads, [&](const Task& task) {
    const Size size = operands.size;
    std::uint8_t* output = static_cast<std::uint8_t*>(operands.output) + task.first * channels;
    std::fill_n(output, task.count * channels, 0);
    Window window(task);
    for (int pixel = 0; pixel < task.count; ++pixel, window.advance(), output += channels) {
      const Rect inside = window.inside();
      for (std::int64_t y = inside.y0; y < inside.y1; ++y) {
        for (std::int64_t x = inside.x0; x < inside.x1; ++x) {
          const std::uint8_t* values = input + ((window.image * size.height + y) * size.width + x) * channels;
          std::transform(values, values + channels, output, output,
                         [](std::uint8_t a, std::uint8_t b) { return std::max(a, b); });
        }
      }
    }
  });
}

}  // namespace velours::conv
