#include <algorithm>

#include "velours/instances.hpp"

namespace velours {

Image crop_pixels(const Image& photo, const Crop& crop) {
  const Rect& rect = crop.rect;
  Image view = photo.view(rect);
  if (!crop.foreground) return view;

  constexpr std::ptrdiff_t channels = Image::channels;
  return Image::make(rect.size(), [&](std::uint8_t* out) {
    std::fill_n(out, rect.size().area() * channels, 0);
    for (const Run& run : crop.foreground->runs()) {
      const int x0 = std::max(run.x0, rect.x0) - rect.x0;
      const int x1 = std::min(run.x1, rect.x1) - rect.x0;
      const int y = run.y - rect.y0;
      if (y < 0 || y >= rect.height() || x0 >= x1) continue;
      std::copy(view.row(y) + x0 * channels, view.row(y) + x1 * channels,
                out + (std::ptrdiff_t{y} * rect.width() + x0) * channels);
    }
  });
}

}  // namespace velours
