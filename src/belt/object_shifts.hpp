#pragma once

#include <span>

#include "belt/object.hpp"

namespace velours::belt {

/// For when the pictures tell too little: the shifts by which one of the latest photo's objects would become a sighting
/// of its class in its lane. `forwards` is the way that the belt runs. None among many objects, where some always
/// would.
std::vector<Point> shifts_of_objects(std::span<const Object> objects, std::span<const Sighting> sightings,
                                     Point forwards);

}  // namespace velours::belt
