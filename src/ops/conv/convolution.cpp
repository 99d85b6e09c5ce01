#include "ops/conv/convolution.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "ops/conv/task.hpp"

namespace velours::conv {
namespace {

std::int64_t divided_up(std::int64_t count, std::int64_t by) { return (count + by - 1) / by; }

/// Tiles take a quarter of the multiplications. That does not pay for their transforms with few channels, or on an
/// image so small that most of its tile is waste.
bool suits_tiles(const Convolution& layer, Size output) {
  constexpr int least_channels = 16;
  return layer.kernel == Size{3, 3} && layer.stride == Size{1, 1} && layer.inputs % least_channels == 0 &&
         layer.outputs >= least_channels && std::min(output.width, output.height) >= tile_side;
}

void work(const Task& task) {
#if defined(__x86_64__)
  return task.layer.panel_width == 32 ? work_with_avx512(task) : work_with_avx2(task);
#endif
}

}  // namespace

std::vector<int> panel_widths() {
  std::vector<int> widths;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) widths.push_back(16);
  if (__builtin_cpu_supports("avx512f")) widths.push_back(32);
#endif
  return widths;
}

int panel_width() {
  const std::vector<int> widths = panel_widths();
  return widths.empty() ? 0 : widths.back();
}

float* scratch(std::size_t floats) {
  constexpr std::size_t cache_line = 64;
  thread_local std::vector<float> room;
  if (room.size() < floats + cache_line) {
    room = std::vector<float>();
    room.resize(floats + cache_line);
  }
  void* start = room.data();
  std::size_t bytes = room.size() * sizeof(float);
  return static_cast<float*>(std::align(cache_line, floats * sizeof(float), start, bytes));
}

void convolve(const Convolution& layer, const Operands& operands, Threads threads) {
  const Size output = layer.output_size(operands.size);
  const bool in_tiles = suits_tiles(layer, output);
  const std::int64_t items =
      operands.images *
      (in_tiles ? divided_up(output.width, tile_side) * divided_up(output.height, tile_side) : output.area());
  if (items == 0) return;

  // Every task reads its weights from memory, so tasks are as long as the cache allows. Where that leaves too few
  // for the threads, they part the panels.
  constexpr std::int64_t inputs_of_tile = std::int64_t{tile_side + 2} * (tile_side + 2);
  const std::int64_t floats_per_item = (in_tiles ? inputs_of_tile : layer.kernel.area()) * layer.inputs;
  const std::int64_t fitting = layer.is_matrix() ? items : scratch_bytes * 2 / 3 / (floats_per_item * mr * 4);
  const std::int64_t most_strips = std::clamp<std::int64_t>(fitting, 1, in_tiles ? 8 : 24);
  const std::int64_t strips = divided_up(items, mr);
  const std::int64_t panels = divided_up(layer.outputs, layer.panel_width);
  const std::int64_t fewest = divided_up(strips, most_strips);
  const std::int64_t groups = std::min(panels, divided_up(threads.count, fewest));
  const std::int64_t blocks = groups > 1 ? fewest : std::min(strips, divided_up(fewest, threads.count) * threads.count);

  std::atomic<std::int64_t> next = 0;
  threads.run(static_cast<int>(std::min<std::int64_t>(threads.count, blocks * groups)),
              [&](int /*begin*/, int /*end*/) {
                for (std::int64_t task = next++; task < blocks * groups; task = next++) {
                  const std::int64_t block = task / groups;
                  const std::int64_t group = task % groups;
                  const std::int64_t first = strips * block / blocks * mr;
                  const std::int64_t end = std::min(strips * (block + 1) / blocks * mr, items);
                  work({layer, operands, in_tiles, first, static_cast<int>(end - first),
                        static_cast<int>(panels * group / groups), static_cast<int>(panels * (group + 1) / groups)});
                }
              });
}

}  // namespace velours::conv
