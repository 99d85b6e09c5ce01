#pragma once

#include <string_view>

#include "velours/image.hpp"

namespace velours::photo {

/// The upright pixels of a JPEG, PNG, TIFF, WebP or BMP file. Several threads may call it at once.
/// Throws PhotoError, whose message is a reason to put after the file's name, or OutOfMemory.
[[nodiscard]] Image decode(std::string_view bytes);

}  // namespace velours::photo
