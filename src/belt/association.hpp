#pragma once

#include <functional>
#include <span>

#include "belt/object.hpp"

namespace velours::belt {

/// Which of a photo's sightings are of objects that were seen before.
struct Association {
  struct Match {
    std::size_t object = 0;
    Path path = Path::with_belt;
  };

  std::vector<std::optional<Match>> matches;  ///< One for each sighting.
  /// The objects that are where the belt has taken them.
  int agreeing = 0;
  /// The objects and sightings that have no partner, although both this photo and the one before show their place.
  int missing = 0;
  /// Of a belt that stands: those that are in their place, but look different.
  int restless = 0;
  /// Those of the missing in whose place the picture has changed, so that it is not the detector that wavers.
  int changed = 0;
};

/// The belt was at `before` in the previous photo. `is_unchanged` tells whether the picture is as it was within a box.
Association associate(std::span<const Object> objects, std::span<const Sighting> sightings, const Pose& before,
                      const Pose& now, const std::function<bool(Box)>& is_unchanged);

}  // namespace velours::belt
