#pragma once

#include "velours/image.hpp"

namespace velours::photo {

/// Only EXIF orientations 2 to 8 have something to undo.
[[nodiscard]] bool is_upright(int orientation);

[[nodiscard]] Size upright_size(Size stored, int orientation);

[[nodiscard]] Image upright(const Image& image, int orientation);

}  // namespace velours::photo
