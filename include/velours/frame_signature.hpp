#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "velours/export.hpp"

namespace velours {

/// A photo in under 3 kB: enough to tell the belt's motion or a dirty lens. An input of this type needs no wire. A job
/// stores it, so that summing up again decodes no photo.
struct VELOURS_API FrameSignature {
  static constexpr const char* type_name = "frame_signature";
  static constexpr int columns = 48;
  static constexpr int rows = 27;
  static constexpr int cell_count = columns * rows;

  struct Cell {
    std::uint8_t luma = 0;
    std::uint8_t detail = 0;  ///< The mean step in luma to a pixel nearby, across plus down, in quarter levels.
    bool operator==(const Cell&) const = default;
  };

  std::array<Cell, cell_count> cells = {};  ///< By rows.

  /// {"columns", "rows", "luma": […], "detail": […]}
  [[nodiscard]] std::string json() const;
};

}  // namespace velours
