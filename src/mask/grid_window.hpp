// Masks from a grid of logits that covers the whole photo, as YOLO's do.
#pragma once

#include <cmath>

#include "velours/mask.hpp"

namespace velours::mask {

/// For a box within the photo's limits. Halves go to the even pixel.
inline Rect nearest_pixels(Box box) {
  const auto nearest = [](float edge) { return static_cast<int>(std::nearbyint(edge)); };
  return {nearest(box.x0), nearest(box.y0), nearest(box.x1), nearest(box.y1)};
}

/// Some pixels of a photo, and the cells that they draw on when a grid is resized bilinearly to all of it.
struct GridWindow {
  GridWindow(Size grid_size, Size photo_size, Rect wanted);

  /// `logits` are those of `cells`, by rows.
  [[nodiscard]] Mask pixels_above_zero(std::span<const float> logits) const;

  Size grid;
  Size photo;
  Rect pixels;
  Rect cells;
};

/// The same for all of a grid, by rows, that lies over `extent`. That is in the photo's pixels, and covers the photo.
Mask pixels_above_zero(std::span<const float> logits, Size grid, Box extent, Size photo);

}  // namespace velours::mask
