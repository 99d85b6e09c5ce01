#include <fmt/format.h>

#include <utility>

#include "mask/paste_row.hpp"
#include "mask/sizes.hpp"
#include "velours/error.hpp"
#include "velours/mask.hpp"

namespace velours {

Mask paste_mask(std::span<const float> grid, Size grid_size, Box box, Size photo, float threshold) {
  mask::require_valid_size(photo);
  mask::require_valid_size(grid_size);
  if (grid.empty() || std::ssize(grid) != grid_size.area()) {
    throw Error(fmt::format("{} values do not make a {}x{} mask grid of at least one cell", grid.size(),
                            grid_size.width, grid_size.height));
  }
  if (!(threshold >= 0)) throw Error(fmt::format("a mask threshold must be 0 or more, not {}", threshold));

  const mask::PasteAxis across = mask::paste_axis(box.x0, box.x1, grid_size.width, photo.width);
  const mask::PasteAxis down = mask::paste_axis(box.y0, box.y1, grid_size.height, photo.height);
  if (across.begin == across.end) return Mask(photo);

  std::vector<Run> runs;
  runs.reserve(down.end - down.begin);
  for (int y = down.begin; y < down.end; ++y) {
    mask::paste_row(grid.data(), across, down, threshold, y, [&](int x0, int x1) { runs.push_back({y, x0, x1}); });
  }
  return Mask::from_runs(photo, std::move(runs));
}

}  // namespace velours
