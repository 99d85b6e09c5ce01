#pragma once

#include <string_view>

#include "velours/image.hpp"

namespace velours::photo {

/// What comes before the EXIF block in a JPEG.
inline constexpr std::string_view exif_prefix{"Exif\0\0", 6};

/// The orientation in an EXIF block, with or without the prefix. It is 1 if the block has none or cannot be read.
[[nodiscard]] int exif_orientation(std::string_view exif);

/// Only EXIF orientations 2 to 8 have something to undo.
[[nodiscard]] bool is_upright(int orientation);

[[nodiscard]] Size upright_size(Size stored, int orientation);

[[nodiscard]] Image upright(const Image& image, int orientation);

}  // namespace velours::photo
