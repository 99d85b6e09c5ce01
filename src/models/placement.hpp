#pragma once

#include <algorithm>
#include <cmath>

#include "ops/boxes.hpp"
#include "ops/resize.hpp"

namespace velours::model {

/// Where a photo lies in the network's input.
struct Placement {
  Size photo;
  Size input;
  Rect rect;
  bool is_letterbox = false;

  Placement(const InputTransform& transform, Size photo_size) : photo(photo_size), is_letterbox(transform.letterbox) {
    const Size resized = transform.resized(photo);
    input = transform.padded(resized);
    const int left = is_letterbox ? (input.width - resized.width) / 2 : 0;
    const int top = is_letterbox ? (input.height - resized.height) / 2 : 0;
    rect = {left, top, left + resized.width, top + resized.height};
  }

  [[nodiscard]] Box cut(Box box) const {
    const Box edges = Box::of(rect);
    return {std::clamp(box.x0, edges.x0, edges.x1), std::clamp(box.y0, edges.y0, edges.y1),
            std::clamp(box.x1, edges.x0, edges.x1), std::clamp(box.y1, edges.y0, edges.y1)};
  }

  [[nodiscard]] Box in_photo(Box box) const {
    const Box edges = Box::of(rect);
    if (!is_letterbox) return rescale(cut(box), rect.size(), photo);
    // Ultralytics takes one scale for both sides, though one of them was rounded.
    const double scale = std::min(1.0 * input.width / photo.width, 1.0 * input.height / photo.height);
    const auto back = [&](float offset, int side) {
      return static_cast<float>(std::clamp<double>(offset / scale, 0, side));
    };
    return {back(box.x0 - edges.x0, photo.width), back(box.y0 - edges.y0, photo.height),
            back(box.x1 - edges.x0, photo.width), back(box.y1 - edges.y0, photo.height)};
  }

  /// The same without cutting it, and with each side's own scale.
  [[nodiscard]] Box stretched(Box box) const {
    const Box edges = Box::of(rect);
    return rescale({box.x0 - edges.x0, box.y0 - edges.y0, box.x1 - edges.x0, box.y1 - edges.y0}, rect.size(), photo);
  }

  /// The whole cells that Ultralytics takes for the photo, of a grid that covers the input.
  [[nodiscard]] Rect cells_in(Size grid) const {
    const double scale = std::min(1.0 * grid.width / photo.width, 1.0 * grid.height / photo.height);
    const auto margin = [&](int cells, int pixels, double nudge) {
      return std::min(static_cast<int>(std::lround((cells - pixels * scale) / 2 + nudge)),
                      (cells - (nudge < 0 ? 1 : 0)) / 2);
    };
    return {margin(grid.width, photo.width, -0.1), margin(grid.height, photo.height, -0.1),
            grid.width - margin(grid.width, photo.width, 0.1), grid.height - margin(grid.height, photo.height, 0.1)};
  }
};

}  // namespace velours::model
