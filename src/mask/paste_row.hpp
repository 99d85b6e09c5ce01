// Pasting one photo row of a mask head's grid. Nothing here allocates or throws, so CUDA kernels can share it.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "mask/host_device.hpp"
#include "velours/geometry.hpp"

namespace velours::mask {

/// Unlike std::clamp it runs on a GPU, and turns NaN into `low`.
VELOURS_HOST_DEVICE inline double confine(double value, double low, double high) {
  const double raised = value > low ? value : low;
  return raised < high ? raised : high;
}

/// How the grid lies over the photo along one axis. Grid positions count cell centres, with the padding at 0 and at
/// `cells + 1`.
struct PasteAxis {
  int cells = 0;
  double origin = 0;  ///< The first pixel of the grown box.
  double pixels_per_cell = 1;
  int begin = 0;  ///< With `end`, the pixels of the grown box that are in the photo.
  int end = 0;

  [[nodiscard]] VELOURS_HOST_DEVICE double position_of(int pixel) const {
    return (pixel - origin + 0.5) / pixels_per_cell - 0.5;
  }
  [[nodiscard]] VELOURS_HOST_DEVICE double pixel_at(double position) const {
    return (position + 0.5) * pixels_per_cell - 0.5 + origin;
  }
  [[nodiscard]] VELOURS_HOST_DEVICE int first_pixel_after(double position) const {
    return static_cast<int>(confine(pixel_at(position) + 1, begin, end));
  }
  [[nodiscard]] VELOURS_HOST_DEVICE int first_pixel_from(double position) const {
    return end - static_cast<int>(end - confine(pixel_at(position), begin, end));
  }
};

/// Follows torchvision: the box grows with the padding, in float32, and is truncated to whole pixels, both of which
/// it includes. It covers no pixel if it is inverted, not finite or off the photo.
VELOURS_HOST_DEVICE inline PasteAxis paste_axis(float low, float high, int cells, int photo_pixels) {
  const bool finite = low >= -FLT_MAX && high <= FLT_MAX;
  if (!finite || low > high || high <= 0 || low >= static_cast<float>(photo_pixels)) return {.cells = cells};

  const double padded_cells = cells + 2.0;
  // Halving first rounds the same and cannot overflow.
  const float centre = high * 0.5F + low * 0.5F;
  const float reach = (high * 0.5F - low * 0.5F) * static_cast<float>(padded_cells / cells);
  const double first = std::trunc(confine(centre - reach, -FLT_MAX, FLT_MAX));
  const double last = std::trunc(confine(centre + reach, -FLT_MAX, FLT_MAX));
  return {.cells = cells,
          .origin = first,
          .pixels_per_cell = (last - first + 1) / padded_cells,
          .begin = static_cast<int>(confine(first, 0, photo_pixels)),
          .end = static_cast<int>(confine(last + 1, 0, photo_pixels))};
}

/// Calls `emit(x0, x1)` for each run of photo row `y`, left to right; none is empty and no two touch. Between two
/// cell centres the row is a straight line, so the pixel at which it crosses `threshold` is solved, not searched.
/// `threshold` must not be negative: the padding has to be background.
template <typename Emit>
VELOURS_HOST_DEVICE void paste_row(const float* grid, const PasteAxis& across, const PasteAxis& down, float threshold,
                                   int y, Emit emit) {
  const double position = confine(down.position_of(y), 0, down.cells + 1);
  const int upper = static_cast<int>(confine(position, 0, down.cells));
  const auto fraction = static_cast<float>(position - upper);
  // A row of padding is its neighbour with no weight.
  const bool pad_above = upper == 0;
  const bool pad_below = upper == down.cells;
  const float* upper_row = grid + std::int64_t{pad_above ? 0 : upper - 1} * across.cells;
  const float* lower_row = grid + std::int64_t{pad_below ? upper - 1 : upper} * across.cells;
  const float upper_weight = pad_above ? 0 : 1 - fraction;
  const float lower_weight = pad_below ? 0 : fraction;

  const auto value = [&](int cell) { return upper_weight * upper_row[cell - 1] + lower_weight * lower_row[cell - 1]; };
  // How far from a cell above the threshold the line to its neighbour stays above: not at all towards a NaN.
  const auto reach = [&](int cell, int neighbour) {
    const float outside = neighbour < 1 || neighbour > across.cells ? 0 : value(neighbour);
    return confine((value(cell) - threshold) / (value(cell) - outside), 0, 1);
  };

  int x0 = 0;
  int x1 = 0;
  for (int first = 1; first <= across.cells; ++first) {
    if (!(value(first) > threshold)) continue;
    int last = first;
    while (last < across.cells && value(last + 1) > threshold) ++last;
    const int begin = across.first_pixel_after(first - reach(first, first - 1));
    const int end = across.first_pixel_from(last + reach(last, last + 1));
    first = last + 1;
    if (begin >= end) continue;
    // A dip between two pixel centres does not end the run.
    if (begin > x1) {
      if (x0 < x1) emit(x0, x1);
      x0 = begin;
    }
    x1 = end;
  }
  if (x0 < x1) emit(x0, x1);
}

}  // namespace velours::mask
