// Pixels as a host or a GPU holds them.
#pragma once

#include "velours/photo.hpp"

namespace velours {

struct PixelLayout {
  int bytes_per_pixel = 0;
  int offsets[Image::channels] = {};  ///< Of red, green and blue.
};

/// Throws Error for a value that is no format.
PixelLayout layout_of(PixelFormat format);

/// Without the gap before the next row.
std::ptrdiff_t row_bytes(const Frame& frame);

/// Throws Error if the frame makes no sense.
void expect_sound(const Frame& frame);

/// Throws Error if `rect` is empty or not inside the photo.
void expect_inside(Rect rect, Size photo);

/// A view of an RGB frame, or a converted copy of another. The frame is in host memory.
Image to_rgb(const Frame& frame);

/// Loads the photo to find out.
bool is_readable(const Photo& photo);

/// The same, but any exception gives false: an upcoming photo must not stop the work on the present one.
bool is_readable_ahead(const Photo& photo);

}  // namespace velours
