#include "velours/photo.hpp"

#include <fmt/format.h>

#include <array>
#include <mutex>

#include "velours/error.hpp"

namespace velours {
namespace {

struct Layout {
  int bytes_per_pixel;
  std::array<int, Image::channels> offsets;  // of red, green and blue
};

Layout layout_of(PixelFormat format) {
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

Image to_rgb(const Frame& frame) {
  if (frame.format == PixelFormat::rgb) {
    return {std::shared_ptr<const std::uint8_t>(std::shared_ptr<void>(), frame.pixels), frame.size, frame.stride};
  }
  const Layout layout = layout_of(frame.format);
  return Image::make(frame.size, [&](std::uint8_t* out) {
    for (int y = 0; y < frame.size.height; ++y) {
      const std::uint8_t* pixel = frame.pixels + y * frame.stride;
      for (int x = 0; x < frame.size.width; ++x, pixel += layout.bytes_per_pixel) {
        for (const int offset : layout.offsets) *out++ = pixel[offset];
      }
    }
  });
}

}  // namespace

Image Image::view(Rect rect) const {
  if (rect.empty() || rect.x0 < 0 || rect.y0 < 0 || rect.x1 > size_.width || rect.y1 > size_.height) {
    throw Error(fmt::format("the rectangle ({}, {}) to ({}, {}) is no part of a {}×{} photo", rect.x0, rect.y0, rect.x1,
                            rect.y1, size_.width, size_.height));
  }
  return {{pixels_, row(rect.y0) + std::ptrdiff_t{rect.x0} * channels}, rect.size(), stride_};
}

struct Photo::State {
  PhotoInfo info;
  std::mutex mutex;
  std::function<Image()> load;  // empty once it has succeeded
  Image image;
};

Photo::Photo(PhotoInfo info, std::function<Image()> load) : state_(std::make_shared<State>()) {
  state_->info = std::move(info);
  state_->load = std::move(load);
}

const PhotoInfo& Photo::info() const { return state_->info; }

const Image& Photo::pixels() const {
  const std::scoped_lock lock(state_->mutex);
  if (state_->load) {
    state_->image = state_->load();
    state_->load = nullptr;
  }
  return state_->image;
}

Photo borrow_photo(const Frame& frame, PhotoInfo info) {
  if (frame.pixels == nullptr || frame.size.width <= 0 || frame.size.height <= 0)
    throw Error("the frame has no pixels");
  const std::ptrdiff_t row_bytes = std::ptrdiff_t{frame.size.width} * layout_of(frame.format).bytes_per_pixel;
  if (frame.stride < row_bytes) {
    throw Error(fmt::format("the frame's stride is {} bytes, but one row takes {}", frame.stride, row_bytes));
  }
  if (frame.stride > PTRDIFF_MAX / frame.size.height) throw Error("the frame's stride is impossibly large");
  return {std::move(info), [frame] { return to_rgb(frame); }};
}

}  // namespace velours
