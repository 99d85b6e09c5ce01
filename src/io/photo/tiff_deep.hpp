// Grey and RGB TIFFs of 9 to 16 bits, whose range libtiff's own conversion would take for granted.
#pragma once

#include <tiffio.h>

#include <optional>

#include "io/photo/bit_depth.hpp"

namespace velours::photo {

/// 1 or 3 for such a TIFF, and 0 for any other.
int deep_channels(TIFF* tiff);

/// None if a strip or tile cannot be read.
std::optional<DeepImage> read_deep_tiff(TIFF* tiff, Size size);

}  // namespace velours::photo
