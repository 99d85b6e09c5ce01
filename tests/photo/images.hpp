#pragma once

#include <cstdint>
#include <cstring>
#include <random>

#include "velours/image.hpp"

namespace velours::test {

/// An image whose value at each place is `value(x, y, channel)`.
template <class Value>
Image painted(Size size, Value value) {
  return Image::make(size, [&](std::uint8_t* pixels) {
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        for (int channel = 0; channel < Image::channels; ++channel) {
          *pixels++ = static_cast<std::uint8_t>(value(x, y, channel));
        }
      }
    }
  });
}

inline Image noise(Size size) {
  std::seed_seq seed{size.width, size.height};
  std::mt19937 random(seed);
  return painted(size, [&](int, int, int) { return random(); });
}

inline bool same_pixels(const Image& a, const Image& b) {
  if (a.size() != b.size()) return false;
  for (int y = 0; y < a.size().height; ++y) {
    if (std::memcmp(a.row(y), b.row(y), std::size_t{Image::channels} * a.size().width) != 0) return false;
  }
  return true;
}

}  // namespace velours::test
