// Parts a convolution among the threads.
#pragma once

#include "ops/conv/layer.hpp"
#include "ops/conv/tile_transforms.hpp"

namespace velours::conv {

/// MR: the rows of a GEMM that the microkernel holds in registers. So many rows are a strip. AVX-512 has registers for
/// more than 8, but rows that lie 4 kB apart would then push each other out of the L1 cache.
constexpr int strip_height(int panel_width) { return panel_width >= 32 ? 8 : 6; }

constexpr std::int64_t divided_up(std::int64_t count, std::int64_t by) { return (count + by - 1) / by; }

/// Tiles take a quarter of the multiplications. That does not pay for their transforms with few channels.
bool suits_tiles(const Layer& layer);
/// Nor does it pay on an image so small that most of its tile is waste.
bool fills_tiles(const Layer& layer, Size input);

/// What one thread does in one go: some output pixels, or tiles of them, for some panels of output channels.
struct Task {
  const Layer& layer;
  const Operands& operands;
  bool in_tiles = false;
  std::int64_t first = 0;
  int count = 0;
  int first_panel = 0;
  int end_panel = 0;
};

/// `whole` has the first three fields. A task copies its inputs into `copy_bytes` each, which may be 0.
void for_each_task(const Task& whole, std::size_t copy_bytes, int panel_width, Threads threads,
                   const std::function<void(const Task&)>& work);

/// Room for so many values of four bytes, which the calling thread keeps for its next task.
void* scratch(std::size_t values);

}  // namespace velours::conv
