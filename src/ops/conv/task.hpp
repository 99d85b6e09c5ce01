#pragma once

#include "ops/conv/convolution.hpp"

namespace velours::conv {

/// MR: the rows of a GEMM that the microkernel holds in registers. So many rows are a strip.
constexpr int mr = 6;
/// The side of a Winograd tile's output.
constexpr int tile_side = 4;

/// What one thread does in one go: some output pixels, or tiles of them, for some panels of output channels.
struct Task {
  const Convolution& layer;
  const Operands& operands;
  bool in_tiles = false;
  std::int64_t first = 0;
  int count = 0;
  int first_panel = 0;
  int end_panel = 0;
};

/// Room for so many floats, which the calling thread keeps for its next task.
float* scratch(std::size_t floats);

// One for each kind of processor, from the same source.
void work_with_avx2(const Task& task);
void work_with_avx512(const Task& task);

}  // namespace velours::conv
