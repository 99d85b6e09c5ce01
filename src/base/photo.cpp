#include "velours/photo.hpp"

#include <mutex>

#include "base/frame.hpp"
#include "base/pixel_memory.hpp"
#include "velours/error.hpp"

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
  std::shared_ptr<const std::function<Loaded(int)>> decode;
  int bit_depth = 0;
  /// The same photo at another bit depth. It is kept, so that a photo named as upcoming is known again in its turn.
  std::shared_ptr<Pixels> restated;
};

Photo::Photo(PhotoInfo info, std::function<Loaded()> load, std::optional<Borrowed> borrowed)
    : info_(std::make_shared<const PhotoInfo>(std::move(info))), pixels_(std::make_shared<Pixels>()) {
  pixels_->borrowed = borrowed;
  pixels_->load = std::move(load);
}

Photo Photo::from_decoder(PhotoInfo info, std::function<Loaded(int)> decode) {
  const auto shared = std::make_shared<const std::function<Loaded(int)>>(std::move(decode));
  Photo photo(std::move(info), [shared] { return (*shared)(0); });
  photo.pixels_->decode = shared;
  return photo;
}

Photo Photo::with_bit_depth(int bits) const {
  if (bits < least_bit_depth || bits > greatest_bit_depth) throw Error("a bit depth must be from 8 to 16");
  if (!pixels_->decode || pixels_->bit_depth == bits) return *this;
  const std::scoped_lock lock(pixels_->mutex);
  std::shared_ptr<Pixels>& restated = pixels_->restated;
  if (!restated || restated->bit_depth != bits) {
    restated = unloaded().pixels_;
    restated->load = [decode = pixels_->decode, bits] { return (*decode)(bits); };
    restated->bit_depth = bits;
  }
  Photo photo = *this;
  photo.pixels_ = restated;
  return photo;
}

Size Photo::size() const { return borrowed() ? borrowed()->frame.size : pixels().size(); }

const Image& Photo::pixels() const { return loaded().image; }

std::string Photo::camera_time() const { return borrowed() ? "" : loaded().camera_time; }

std::string Photo::camera_model() const { return borrowed() ? "" : loaded().camera_model; }

int Photo::orientation() const { return borrowed() ? 1 : loaded().orientation; }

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

Photo Photo::unloaded() const {
  Photo photo(info(), pixels_->load, borrowed());
  photo.pixels_->decode = pixels_->decode;
  photo.pixels_->bit_depth = pixels_->bit_depth;
  return photo;
}

Photo borrow_photo(const Frame& frame, PhotoInfo info) {
  expect_sound(frame);
  return {std::move(info), [frame] { return to_rgb(frame); }, Photo::Borrowed{frame}};
}

}  // namespace velours
