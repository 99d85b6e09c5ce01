#pragma once

#include "belt/perspective.hpp"
#include "belt/texture.hpp"

namespace velours::belt {

/// How the belt has moved between two photos, and how well their textures agree with that.
struct Alignment {
  Point shift;  ///< On the belt's plane.
  Perspective perspective = {};
  double correlation = 0;
  double cells = 0;  ///< The effective number of those that have texture and have changed.

  /// Fisher's z, up to a factor: how unlikely so good an agreement is by chance.
  [[nodiscard]] double evidence() const;
  /// Among the many shifts that leave only a corner in common, some always agree.
  [[nodiscard]] bool overlaps_widely() const { return (1 - std::abs(shift.x)) * (1 - std::abs(shift.y)) > 0.3; }
};

/// Refines a shift that is within a cell or so, and the perspective with it, by the method of Lucas and Kanade. Each
/// cell counts by its weight.
Alignment align(const Grid& before, const Grid& after, const Grid& weights, const Alignment& start);

}  // namespace velours::belt
