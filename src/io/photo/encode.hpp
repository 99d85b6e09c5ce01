#pragma once

#include <string>

#include "velours/image.hpp"

namespace velours::photo {

/// The bytes of a JPEG file; `quality` goes from 1 to 100.
/// Throws OutOfMemory, or PhotoError if the image is empty or has a side of over 65,500 pixels.
[[nodiscard]] std::string encode_jpeg(const Image& image, int quality);

}  // namespace velours::photo
