#pragma once

#include <cmath>

#include "velours/frame_signature.hpp"
#include "velours/geometry.hpp"

namespace velours {

/// Calls `visit` with the index of each of a FrameSignature's cells that `rect` touches.
void for_cells_under(Rect rect, Size photo, const auto& visit) {
  if (rect.empty()) return;
  const auto cell = [](std::int64_t pixel, int pixels, int cells) { return static_cast<int>(pixel * cells / pixels); };
  const auto end = [](std::int64_t pixel, int pixels, int cells) { return (pixel * cells + pixels - 1) / pixels; };
  for (int y = cell(rect.y0, photo.height, FrameSignature::rows); y < end(rect.y1, photo.height, FrameSignature::rows);
       ++y) {
    for (int x = cell(rect.x0, photo.width, FrameSignature::columns);
         x < end(rect.x1, photo.width, FrameSignature::columns); ++x) {
      visit(y * FrameSignature::columns + x);
    }
  }
}

/// In levels of luma, from 0 to 255.
struct CellStatistics {
  double brightness = 0;
  double contrast = 0;  ///< The standard deviation between cells.
  double sharpness = 0;

  [[nodiscard]] bool is_flat() const { return contrast < 3; }

  static CellStatistics of(const auto& cells) {
    double lumas = 0;
    double squares = 0;
    double details = 0;
    for (const auto [luma, detail] : cells) {
      lumas += luma;
      squares += luma * luma;
      details += detail;
    }
    const auto count = static_cast<double>(cells.size());
    const double mean = lumas / count;
    return {mean, std::sqrt(std::fmax(squares / count - mean * mean, 0)), details / count / 4};
  }
};

}  // namespace velours
