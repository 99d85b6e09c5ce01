#include "velours/photo.hpp"

#include <mutex>

#include "base/frame.hpp"
#include "base/pixel_memory.hpp"

namespace velours {

std::shared_ptr<std::uint8_t> Image::allocate(std::size_t bytes) { return allocate_pixels(bytes); }

Image Image::view(Rect rect) const {
  expect_inside(rect, size_);
  return {{pixels_, row(rect.y0) + std::ptrdiff_t{rect.x0} * channels}, rect.size(), stride_};
}

struct Photo::Pixels {
  std::optional<Borrowed> borrowed;
  std::mutex mutex;
  std::function<Loaded()> load;
  std::optional<Loaded> loaded;
};

Photo::Photo(PhotoInfo info, std::function<Loaded()> load, std::optional<Borrowed> borrowed)
    : info_(std::make_shared<const PhotoInfo>(std::move(info))), pixels_(std::make_shared<Pixels>()) {
  pixels_->borrowed = borrowed;
  pixels_->load = std::move(load);
}

Size Photo::size() const { return borrowed() ? borrowed()->frame.size : pixels().size(); }

const Image& Photo::pixels() const { return loaded().image; }

std::string Photo::camera_time() const { return borrowed() ? "" : loaded().camera_time; }

std::string Photo::camera_model() const { return borrowed() ? "" : loaded().camera_model; }

const Photo::Loaded& Photo::loaded() const {
  const std::scoped_lock lock(pixels_->mutex);
  if (!pixels_->loaded) pixels_->loaded = pixels_->load();
  return *pixels_->loaded;
}

const std::optional<Photo::Borrowed>& Photo::borrowed() const { return pixels_->borrowed; }

Photo Photo::with_info(PhotoInfo info) const {
  Photo same = *this;
  same.info_ = std::make_shared<const PhotoInfo>(std::move(info));
  return same;
}

Photo Photo::unloaded() const { return {info(), pixels_->load, borrowed()}; }

Photo borrow_photo(const Frame& frame, PhotoInfo info) {
  expect_sound(frame);
  return {std::move(info), [frame] { return to_rgb(frame); }, Photo::Borrowed{frame}};
}

}  // namespace velours
