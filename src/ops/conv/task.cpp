#include "ops/conv/task.hpp"

#include <atomic>
#include <memory>
#include <vector>

namespace velours::conv {

bool suits_tiles(const Layer& layer) {
  constexpr int least_channels = 16;
  return layer.kernel == Size{3, 3} && layer.stride == Size{1, 1} && layer.inputs % least_channels == 0 &&
         layer.outputs >= least_channels;
}

bool fills_tiles(const Layer& layer, Size input) {
  const Size output = layer.output_size(input);
  return std::min(output.width, output.height) >= tile_side;
}

void* scratch(std::size_t values) {
  constexpr std::size_t cache_line = 64;
  thread_local std::vector<std::byte> room;
  const std::size_t needed = 4 * values;
  if (room.size() < needed + cache_line) {
    room = std::vector<std::byte>();
    room.resize(needed + cache_line);
  }
  void* start = room.data();
  std::size_t bytes = room.size();
  return std::align(cache_line, needed, start, bytes);
}

void for_each_task(const Task& whole, std::size_t copy_bytes, int panel_width, Threads threads,
                   const std::function<void(const Task&)>& work) {
  const Layer& layer = whole.layer;
  const Size output = layer.output_size(whole.operands.size);
  const std::int64_t items =
      whole.operands.images *
      (whole.in_tiles ? divided_up(output.width, tile_side) * divided_up(output.height, tile_side) : output.area());
  if (items == 0) return;

  const int mr = strip_height(panel_width);
  // Every task reads its weights from memory, so tasks are as long as the cache allows. Where that leaves too few
  // for the threads, they part the panels.
  constexpr std::int64_t inputs_of_tile = std::int64_t{tile_side + 2} * (tile_side + 2);
  const std::int64_t bytes_per_strip =
      mr * static_cast<std::int64_t>(copy_bytes) * (whole.in_tiles ? inputs_of_tile * layer.inputs : layer.depth());
  const std::int64_t fitting = copy_bytes == 0 ? items : scratch_bytes * 2 / 3 / bytes_per_strip;
  const int most_items = copy_bytes == 1 ? 288 : 144;
  const std::int64_t most_strips = std::clamp<std::int64_t>(fitting, 1, most_items / mr);
  const std::int64_t strips = divided_up(items, mr);
  const std::int64_t panels = divided_up(layer.outputs, panel_width);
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
                  work({layer, whole.operands, whole.in_tiles, first, static_cast<int>(end - first),
                        static_cast<int>(panels * group / groups), static_cast<int>(panels * (group + 1) / groups)});
                }
              });
}

}  // namespace velours::conv
