#include "io/photo/orientation.hpp"

#include <algorithm>

namespace velours::photo {
namespace {

/// Orientations 5 to 8 are 1 to 4 after a transposition.
bool is_transposed(int orientation) { return orientation >= 5 && orientation <= 8; }

}  // namespace

bool is_upright(int orientation) { return orientation < 2 || orientation > 8; }

Size upright_size(Size stored, int orientation) {
  return is_transposed(orientation) ? Size{stored.height, stored.width} : stored;
}

Image upright(const Image& image, int orientation) {
  if (is_upright(orientation)) return image;
  const bool transposed = is_transposed(orientation);
  const int mirroring = transposed ? orientation - 4 : orientation;
  const bool flips_columns = mirroring == 2 || mirroring == 3;
  const bool flips_rows = mirroring == 3 || mirroring == 4;
  const Size size = upright_size(image.size(), orientation);
  const auto source_of = [&](int x, int y) {
    if (flips_columns) x = size.width - 1 - x;
    if (flips_rows) y = size.height - 1 - y;
    if (transposed) std::swap(x, y);
    return image.row(y) + std::ptrdiff_t{x} * Image::channels;
  };
  return Image::make(size, [&](std::uint8_t* pixels) {
    // In strips, so that the rows that a transposition reads stay in the cache.
    const int strip = transposed ? 64 : size.width;
    for (int left = 0; left < size.width; left += strip) {
      for (int y = 0; y < size.height; ++y) {
        std::uint8_t* row = pixels + std::ptrdiff_t{y} * size.width * Image::channels;
        for (int x = left; x < std::min(left + strip, size.width); ++x)
          std::copy_n(source_of(x, y), Image::channels, row + std::ptrdiff_t{x} * Image::channels);
      }
    }
  });
}

}  // namespace velours::photo
