#pragma once

#include <array>
#include <cstdint>

namespace velours {

/// A photo in under 3 kB: enough to tell a stopped belt or a dirty lens. A job stores it, so that summing up again
/// decodes no photo.
struct Look {
  static constexpr int columns = 48;
  static constexpr int rows = 27;
  static constexpr int cell_count = columns * rows;

  struct Cell {
    std::uint8_t luma = 0;
    std::uint8_t detail = 0;  ///< The mean step in luma to a pixel nearby, across plus down, in quarter levels.
    bool operator==(const Cell&) const = default;
  };

  std::array<Cell, cell_count> cells = {};
};

}  // namespace velours
