#include "mask/grid_window.hpp"

#include "mask/overlap.hpp"
#include "mask/paste_row.hpp"

namespace velours::mask {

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

// Pasting pads the grid with zeros where stretching repeats its edge. Both keep the edge's sign.
Mask GridWindow::pixels_above_zero(std::span<const float> logits) const {
  if (cells.empty()) return Mask(photo);
  const double cell_width = 1.0 * photo.width / grid.width;
  const double cell_height = 1.0 * photo.height / grid.height;
  const PasteAxis across{cells.width(), (cells.x0 - 1) * cell_width, cell_width, pixels.x0, pixels.x1};
  const PasteAxis down{cells.height(), (cells.y0 - 1) * cell_height, cell_height, pixels.y0, pixels.y1};
  std::vector<Run> runs;
  for (int y = down.begin; y < down.end; ++y) {
    paste_row(logits.data(), across, down, 0, y, [&](int x0, int x1) { runs.push_back({y, x0, x1}); });
  }
  return Mask::from_runs(photo, std::move(runs));
}

}  // namespace velours::mask
