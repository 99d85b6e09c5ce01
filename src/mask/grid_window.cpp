#include "mask/grid_window.hpp"

#include <algorithm>
#include <tuple>

#include "mask/overlap.hpp"
#include "mask/paste_row.hpp"

namespace velours::mask {
namespace {

/// Pasting pads the grid with zeros where stretching repeats its edge. Both keep the edge's sign.
Mask paste_above_zero(std::span<const float> logits, const PasteAxis& across, const PasteAxis& down, Size photo) {
  std::vector<Run> runs;
  for (int y = down.begin; y < down.end; ++y) {
    paste_row(logits.data(), across, down, 0, y, [&](int x0, int x1) { runs.push_back({y, x0, x1}); });
  }
  return Mask::from_runs(photo, std::move(runs));
}

}  // namespace

GridWindow::GridWindow(Size grid_size, Size photo_size, Rect wanted)
    : grid(grid_size), photo(photo_size), pixels(common_part(wanted, Rect::of(photo))) {
  if (pixels.empty()) return;
  const auto cell = [](int pixel, int cell_count, int pixel_count) {
    return static_cast<int>(std::int64_t{pixel} * cell_count / pixel_count);
  };
  cells = common_part({cell(pixels.x0, grid.width, photo.width) - 1, cell(pixels.y0, grid.height, photo.height) - 1,
                       cell(pixels.x1, grid.width, photo.width) + 2, cell(pixels.y1, grid.height, photo.height) + 2},
                      Rect::of(grid));
}

Mask GridWindow::pixels_above_zero(std::span<const float> logits) const {
  if (cells.empty()) return Mask(photo);
  const double cell_width = 1.0 * photo.width / grid.width;
  const double cell_height = 1.0 * photo.height / grid.height;
  const PasteAxis across{cells.width(), (cells.x0 - 1) * cell_width, cell_width, pixels.x0, pixels.x1};
  const PasteAxis down{cells.height(), (cells.y0 - 1) * cell_height, cell_height, pixels.y0, pixels.y1};
  return paste_above_zero(logits, across, down, photo);
}

Mask pixels_above_zero(std::span<const float> logits, Size grid, Box extent, Size photo) {
  // Only the cells around those above zero matter, and an object has few of them.
  Rect cells{grid.width, grid.height, 0, 0};
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x) {
      if (logits[y * grid.width + x] > 0)
        cells = {std::min(cells.x0, x - 1), std::min(cells.y0, y - 1), std::max(cells.x1, x + 2),
                 std::max(cells.y1, y + 2)};
    }
  }
  cells = common_part(cells, Rect::of(grid));
  if (cells.empty()) return Mask(photo);
  std::vector<float> window;
  for (int y = cells.y0; y < cells.y1; ++y)
    std::ranges::copy(logits.subspan(y * grid.width + cells.x0, cells.width()), std::back_inserter(window));

  const auto axis = [](int first, int count, double origin, double pixels_per_cell, int pixels) {
    PasteAxis own{count, origin + (first - 1) * pixels_per_cell, pixels_per_cell, 0, pixels};
    std::tie(own.begin, own.end) = std::pair(own.first_pixel_after(0), own.first_pixel_from(count + 1));
    return own;
  };
  const PasteAxis across = axis(cells.x0, cells.width(), extent.x0, 1.0 * extent.width() / grid.width, photo.width);
  const PasteAxis down = axis(cells.y0, cells.height(), extent.y0, 1.0 * extent.height() / grid.height, photo.height);
  return paste_above_zero(window, across, down, photo);
}

}  // namespace velours::mask
