// Coordinates are pixels of the upright photo, from its top left corner. Ranges are half-open.
#pragma once

#include <cstdint>

namespace velours {

struct Size {
  int width = 0;
  int height = 0;

  [[nodiscard]] std::int64_t area() const { return std::int64_t{width} * height; }
  bool operator==(const Size&) const = default;
};

/// The pixels with x0 <= x < x1 and y0 <= y < y1.
struct Rect {
  int x0 = 0;
  int y0 = 0;
  int x1 = 0;
  int y1 = 0;

  static Rect of(Size whole) { return {0, 0, whole.width, whole.height}; }

  [[nodiscard]] int width() const { return x1 - x0; }
  [[nodiscard]] int height() const { return y1 - y0; }
  [[nodiscard]] Size size() const { return {width(), height()}; }
  [[nodiscard]] bool empty() const { return x1 <= x0 || y1 <= y0; }
  bool operator==(const Rect&) const = default;
};

/// A detector's box, whose edges may lie inside pixels.
struct Box {
  float x0 = 0;
  float y0 = 0;
  float x1 = 0;
  float y1 = 0;

  static Box of(Rect rect) {
    return {static_cast<float>(rect.x0), static_cast<float>(rect.y0), static_cast<float>(rect.x1),
            static_cast<float>(rect.y1)};
  }

  [[nodiscard]] float width() const { return x1 - x0; }
  [[nodiscard]] float height() const { return y1 - y0; }
  [[nodiscard]] float area() const { return width() * height(); }
  bool operator==(const Box&) const = default;
};

struct Point {
  double x = 0;
  double y = 0;

  bool operator==(const Point&) const = default;
};

}  // namespace velours
