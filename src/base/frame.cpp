#include "base/frame.hpp"

#include <fmt/format.h>

#include "velours/error.hpp"

namespace velours {

PixelLayout layout_of(PixelFormat format) {
  switch (format) {
    case PixelFormat::rgb:
      return {3, {0, 1, 2}};
    case PixelFormat::bgr:
      return {3, {2, 1, 0}};
    case PixelFormat::rgba:
      return {4, {0, 1, 2}};
    case PixelFormat::bgra:
      return {4, {2, 1, 0}};
    case PixelFormat::gray:
      return {1, {0, 0, 0}};
  }
  throw Error("unknown pixel format");
}

std::ptrdiff_t row_bytes(const Frame& frame) {
  return std::ptrdiff_t{frame.size.width} * layout_of(frame.format).bytes_per_pixel;
}

void expect_sound(const Frame& frame) {
  if (frame.pixels == nullptr || frame.size.width <= 0 || frame.size.height <= 0)
    throw Error("the frame has no pixels");
  if (frame.stride < row_bytes(frame)) {
    throw Error(fmt::format("the frame's stride is {} bytes, but one row takes {}", frame.stride, row_bytes(frame)));
  }
  if (frame.stride > PTRDIFF_MAX / frame.size.height) throw Error("the frame's stride is impossibly large");
}

void expect_inside(Rect rect, Size photo) {
  if (rect.empty() || rect.x0 < 0 || rect.y0 < 0 || rect.x1 > photo.width || rect.y1 > photo.height) {
    throw Error(fmt::format("the rectangle ({}, {}) to ({}, {}) is not inside a {}×{} photo", rect.x0, rect.y0, rect.x1,
                            rect.y1, photo.width, photo.height));
  }
}

Image to_rgb(const Frame& frame) {
  if (frame.format == PixelFormat::rgb) {
    return {std::shared_ptr<const std::uint8_t>(std::shared_ptr<void>(), frame.pixels), frame.size, frame.stride};
  }
  const PixelLayout layout = layout_of(frame.format);
  return Image::make(frame.size, [&](std::uint8_t* out) {
    for (int y = 0; y < frame.size.height; ++y) {
      const std::uint8_t* pixel = frame.pixels + y * frame.stride;
      for (int x = 0; x < frame.size.width; ++x, pixel += layout.bytes_per_pixel) {
        for (const int offset : layout.offsets) *out++ = pixel[offset];
      }
    }
  });
}

bool is_readable(const Photo& photo) {
  try {
    std::ignore = photo.size();
    return true;
  } catch (const PhotoError&) {
    return false;
  }
}

bool is_readable_ahead(const Photo& photo) {
  try {
    return is_readable(photo);
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace velours
