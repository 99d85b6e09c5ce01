#pragma once

#include "velours/image.hpp"

namespace velours::photo {

/// Averages pixels until no side is longer than `longest_side`. An image that fits is returned as it is.
[[nodiscard]] Image shrink_to_fit(const Image& image, int longest_side);

}  // namespace velours::photo
