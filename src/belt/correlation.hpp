#pragma once

#include <vector>

#include "belt/texture.hpp"
#include "velours/geometry.hpp"

namespace velours::belt {

/// The shifts by whole cells at which `before` is most like `after`, in fractions of the frame and the best first: the
/// peaks of their normalised cross-correlation. Each cell counts by its weight.
std::vector<Point> correlation_peaks(const Grid& before, const Grid& after, const Grid& weights);

}  // namespace velours::belt
