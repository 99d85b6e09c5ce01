#pragma once

#include "conv/convolution.hpp"

namespace velours::conv {

/// The rows of a product that the registers hold at once.
constexpr int strip_rows = 6;
/// The side of a Winograd tile's output.
constexpr int tile_side = 4;

/// What one thread does in one go: some output pixels, or tiles of them, for some panels of output channels.
struct Share {
  const Convolution& layer;
  const Operands& operands;
  bool in_tiles = false;
  std::int64_t first = 0;
  int count = 0;
  int first_panel = 0;
  int end_panel = 0;
};

/// Room for so many floats, which the calling thread keeps for its next share.
float* scratch(std::size_t floats);

// One for each kind of processor, from the same source.
void work_with_avx2(const Share& share);
void work_with_avx512(const Share& share);

}  // namespace velours::conv
