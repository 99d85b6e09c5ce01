// Points here are in fractions of the frame, from its centre: the corners are at ±0.5. So no figure depends on a
// camera's resolution.
#pragma once

#include <cmath>

#include "velours/geometry.hpp"

namespace velours {

inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
inline Point operator*(double factor, Point a) { return {factor * a.x, factor * a.y}; }
inline double dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
inline double cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
inline double length(Point a) { return std::sqrt(dot(a, a)); }

namespace belt {

inline Point in_frame(Point pixel, Size photo) { return {pixel.x / photo.width - 0.5, pixel.y / photo.height - 0.5}; }

/// The homography between a picture and the belt's plane, on which all motion is a translation. The two have the same
/// scale at the picture's centre.
struct Perspective {
  /// The gradient of the scale across the picture. It is zero for a camera that looks straight down.
  Point tilt;

  [[nodiscard]] Point to_belt(Point in_picture) const { return 1 / scale_at(in_picture) * in_picture; }
  [[nodiscard]] Point to_picture(Point on_belt) const { return 1 / ahead_of_horizon(1 - dot(tilt, on_belt)) * on_belt; }
  /// Where a point shows once the belt has moved by `shift`.
  [[nodiscard]] Point moved(Point in_picture, Point shift) const { return to_picture(to_belt(in_picture) + shift); }
  /// How much belt a unit of the picture's area shows there.
  [[nodiscard]] double belt_area_at(Point in_picture) const { return std::pow(scale_at(in_picture), -3); }

 private:
  [[nodiscard]] double scale_at(Point in_picture) const { return ahead_of_horizon(1 + dot(tilt, in_picture)); }
  /// A point far outside the picture must stay outside it, on its own side.
  static double ahead_of_horizon(double depth) { return depth > 0.1 ? depth : 0.1; }
};

}  // namespace belt
}  // namespace velours
