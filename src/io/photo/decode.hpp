#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "velours/image.hpp"

namespace velours::photo {

/// The upright pixels of a JPEG, PNG, TIFF, WebP or BMP file. Several threads may call it at once.
/// Throws PhotoError, whose message is a reason to put after the file's name, or OutOfMemory.
[[nodiscard]] Image decode(std::string_view bytes);

struct Header {
  Size size;  ///< Upright, as `decode` gives it.
  /// The most memory that `decode` holds at once, with its result but without the file's bytes. It errs upwards.
  std::int64_t peak_bytes = 0;
  std::string camera_time;   ///< As Photo::camera_time.
  std::string camera_model;  ///< As Photo::camera_model.
};

/// Allocates no pixels. It throws as `decode` does, but does not see damage that lies past the header.
[[nodiscard]] Header read_header(std::string_view bytes);

}  // namespace velours::photo
