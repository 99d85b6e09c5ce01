#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "velours/image.hpp"

namespace velours::photo {

/// The upright pixels of a JPEG, PNG, TIFF, WebP, BMP, PGM or PPM file. Several threads may call it at once.
/// `bit_depth` is as in Photo::with_bit_depth, or 0.
/// Throws PhotoError, whose message is a reason to put after the file's name, or OutOfMemory.
[[nodiscard]] Image decode(std::string_view bytes, int bit_depth = 0);

struct Header {
  Size size;  ///< Upright, as `decode` gives it.
  /// The most memory that `decode` holds at once, with its result but without the file's bytes. It errs upwards.
  std::int64_t peak_bytes = 0;
  std::string camera_time;   ///< As Photo::camera_time.
  std::string camera_model;  ///< As Photo::camera_model.
  int orientation = 1;       ///< As Photo::orientation.
};

/// Allocates no pixels. It throws as `decode` does, but does not see damage that lies past the header.
[[nodiscard]] Header read_header(std::string_view bytes);

}  // namespace velours::photo
