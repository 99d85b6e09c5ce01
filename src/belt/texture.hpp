#pragma once

#include <array>
#include <optional>

#include "belt/perspective.hpp"
#include "velours/frame_signature.hpp"

namespace velours::belt {

constexpr int columns = FrameSignature::columns;
constexpr int rows = FrameSignature::rows;

/// A value for each cell of a frame signature, by rows.
using Grid = std::array<float, FrameSignature::cell_count>;

inline Point centre_of_cell(int x, int y) { return {(x + 0.5) / columns - 0.5, (y + 0.5) / rows - 0.5}; }

/// Reads a grid between the centres of its cells.
struct Bilinear {
  int cell = 0;
  double right = 0;
  double down = 0;

  /// None if that would read a cell outside the grid, or within `border` of its edge.
  static std::optional<Bilinear> at(Point point, int border) {
    const double column = (point.x + 0.5) * columns - 0.5;
    const double row = (point.y + 0.5) * rows - 0.5;
    const bool is_inside =
        column >= border && column < columns - 1 - border && row >= border && row < rows - 1 - border;
    if (!is_inside) return std::nullopt;
    const auto left = static_cast<int>(column);
    const auto top = static_cast<int>(row);
    return Bilinear{top * columns + left, column - left, row - top};
  }

  /// `offset` is in cells.
  double operator()(const Grid& grid, int offset = 0) const {
    const float* top = &grid[cell + offset];
    return (1 - down) * ((1 - right) * top[0] + right * top[1]) +
           down * ((1 - right) * top[columns] + right * top[columns + 1]);
  }
};

/// A photo's luma, band-passed: without the shading that stays with the lamps, and without what the cells alias.
Grid texture_of(const FrameSignature& signature);

/// From 0 where two textures are the same, as on a fixed rail, to 1 where they have little in common.
Grid change_between(const Grid& before, const Grid& after);

/// As a camera would see it that looked straight down. A slight tilt leaves it as it is.
Grid rectified(const Grid& grid, Perspective perspective);

}  // namespace velours::belt
