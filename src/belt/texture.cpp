#include "belt/texture.hpp"

#include <algorithm>
#include <cmath>

namespace velours::belt {
namespace {

/// The binomial filter 1 2 1, across and down. The border's cells are repeated.
Grid blurred(const Grid& grid) {
  Grid across;
  for (std::ptrdiff_t y = 0; y < rows; ++y) {
    const float* in = &grid[y * columns];
    float* out = &across[y * columns];
    out[0] = 3 * in[0] + in[1];
    for (int x = 1; x < columns - 1; ++x) out[x] = in[x - 1] + 2 * in[x] + in[x + 1];
    out[columns - 1] = in[columns - 2] + 3 * in[columns - 1];
  }
  Grid result;
  for (std::ptrdiff_t y = 0; y < rows; ++y) {
    const float* above = &across[(y > 0 ? y - 1 : y) * columns];
    const float* below = &across[(y + 1 < rows ? y + 1 : y) * columns];
    for (int x = 0; x < columns; ++x)
      result[y * columns + x] = (above[x] + 2 * across[y * columns + x] + below[x]) / 16;
  }
  return result;
}

}  // namespace

Grid texture_of(const FrameSignature& signature) {
  // The square root evens out the noise of dark and bright cells. At mid-grey, a step of one is still one level.
  Grid levels;
  std::ranges::transform(signature.cells, levels.begin(),
                         [](FrameSignature::Cell cell) { return 24 * std::sqrt(static_cast<float>(cell.luma + 16)); });
  Grid texture = blurred(levels);
  const Grid shading = blurred(blurred(texture));
  std::ranges::transform(texture, shading, texture.begin(), std::minus());
  return texture;
}

Grid change_between(const Grid& before, const Grid& after) {
  Grid difference;
  Grid energy;
  for (std::size_t cell = 0; cell < before.size(); ++cell) {
    difference[cell] = (after[cell] - before[cell]) * (after[cell] - before[cell]);
    energy[cell] = after[cell] * after[cell] + before[cell] * before[cell];
  }
  Grid change;
  std::ranges::transform(blurred(difference), blurred(energy), change.begin(), [](float differing, float all) {
    constexpr float noise = 0.2F;
    constexpr float wholly_changed = 0.25F;
    return std::min(differing / (all + noise) / wholly_changed, 1.0F);
  });
  return change;
}

Grid rectified(const Grid& grid, Perspective perspective) {
  if (length(perspective.tilt) < 0.05) return grid;
  Grid result;
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) {
      const auto source = Bilinear::at(perspective.to_picture(centre_of_cell(x, y)), /*border=*/0);
      result[y * columns + x] = source ? static_cast<float>((*source)(grid)) : 0;
    }
  }
  return result;
}

}  // namespace velours::belt
