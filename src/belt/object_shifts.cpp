#include "belt/object_shifts.hpp"

#include <algorithm>

namespace velours::belt {
namespace {

/// A box as the belt has it, which runs from `tail` to `lead`.
struct Placed {
  Placed(Box box, Point forwards) {
    const bool runs_across = std::abs(forwards.x) > std::abs(forwards.y);
    const double speed = runs_across ? forwards.x : forwards.y;
    std::tie(tail, lead) =
        std::minmax({(runs_across ? box.x0 : box.y0) / speed, (runs_across ? box.x1 : box.y1) / speed});
    left = runs_across ? box.y0 : box.x0;
    right = runs_across ? box.y1 : box.x1;
    drift = runs_across ? forwards.y : forwards.x;
  }

  double tail = 0;
  double lead = 0;
  double left = 0;
  double right = 0;
  double drift = 0;  // sideways, for each unit of travel
};

}  // namespace

std::vector<Point> shifts_of_objects(std::span<const Object> objects, std::span<const Sighting> sightings,
                                     Point forwards) {
  constexpr std::size_t most_sightings = 12;
  constexpr double furthest = 0.6;
  std::vector<Point> shifts;
  if (sightings.size() > most_sightings) return shifts;
  for (const Object& object : objects) {
    if (!object.was_just_seen) continue;
    const Placed before(object.box, forwards);
    for (const Sighting& sighting : sightings) {
      const Placed now(sighting.box, forwards);
      // The frame's edge holds back the tail of what enters, and the lead of what leaves.
      const double travel = std::max(now.lead - before.lead, now.tail - before.tail);
      const double lane = (before.left + before.right) / 2 + travel * before.drift;
      if (travel > 0 && travel < furthest && now.left < lane && lane < now.right &&
          sighting.class_name == object.class_name())
        shifts.push_back(travel * forwards);
    }
  }
  if (shifts.size() > most_sightings) shifts.clear();
  return shifts;
}

}  // namespace velours::belt
