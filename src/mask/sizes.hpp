// The checks on photo sizes that every mask operation shares.
#pragma once

#include "velours/geometry.hpp"

namespace velours::mask {

/// Throws Error if a side is negative or above Mask::max_side.
void require_valid_size(Size size);
/// Throws Error if the two differ.
void require_same_size(Size a, Size b);

}  // namespace velours::mask
