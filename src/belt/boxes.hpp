// Boxes in fractions of the frame, from its centre.
#pragma once

#include <algorithm>

#include "belt/perspective.hpp"

namespace velours::belt {

constexpr Box frame{-0.5, -0.5, 0.5, 0.5};

/// What a measured shift may be off by.
constexpr float slack = 0.006F;

inline Box box_between(Point low, Point high) {
  return {static_cast<float>(low.x), static_cast<float>(low.y), static_cast<float>(high.x), static_cast<float>(high.y)};
}

inline Point centre_of(Box box) { return {(box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2}; }

inline Box grown(Box box, float margin) { return {box.x0 - margin, box.y0 - margin, box.x1 + margin, box.y1 + margin}; }

/// With no area if they have nothing in common.
inline Box common(Box a, Box b) {
  const Box both{std::max(a.x0, b.x0), std::max(a.y0, b.y0), std::min(a.x1, b.x1), std::min(a.y1, b.y1)};
  return both.width() > 0 && both.height() > 0 ? both : Box();
}

inline Box hull_of(Box a, Box b) {
  return {std::min(a.x0, b.x0), std::min(a.y0, b.y0), std::max(a.x1, b.x1), std::max(a.y1, b.y1)};
}

/// Whether the frame's edge may hide a part of what is in the box.
inline bool is_cut(Box box) { return std::max({-box.x0, -box.y0, box.x1, box.y1}) > 0.49F; }

/// Where a box shows once the belt has moved by `shift`.
inline Box moved(Box box, Point shift, Perspective perspective) {
  // The middles of the sides: corners would make a box grow each time that it is sheared.
  const Point centre = centre_of(box);
  const auto side = [&](double x, double y) { return perspective.moved({x, y}, shift); };
  return box_between({side(box.x0, centre.y).x, side(centre.x, box.y0).y},
                     {side(box.x1, centre.y).x, side(centre.x, box.y1).y});
}

/// The frame of an earlier photo, once the belt has moved by `shift`. `near` is the part of it that matters.
inline Box earlier_view(Box near, Point shift, Perspective perspective) {
  const Box then = moved(near, -1 * shift, perspective);
  const Box across = moved({frame.x0, then.y0, frame.x1, then.y1}, shift, perspective);
  const Box down = moved({then.x0, frame.y0, then.x1, frame.y1}, shift, perspective);
  return {across.x0, down.y0, across.x1, down.y1};
}

}  // namespace velours::belt
