#include "ops/resize.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/parallel.hpp"

namespace velours {
namespace {

std::vector<Neighbours> neighbours(int source, int target) {
  std::vector<Neighbours> found(target);
  for (int i = 0; i < target; ++i) found[i] = Neighbours::of(i, source, target);
  return found;
}

}  // namespace

Size InputTransform::resized(Size photo) const {
  if (fixed_size) return *fixed_size;
  if (letterbox) {
    const double scale = std::min(1.0 * letterbox->width / photo.width, 1.0 * letterbox->height / photo.height);
    const auto scaled = [&](int side) { return std::max(1, static_cast<int>(std::nearbyint(side * scale))); };
    return {scaled(photo.width), scaled(photo.height)};
  }
  const int shorter = std::min(photo.width, photo.height);
  const int longer = std::max(photo.width, photo.height);
  if (rounding == Rounding::transformers) {
    const double exact = std::min<double>(min_size, 1.0 * max_size * shorter / longer);
    const int low = std::max(1, static_cast<int>(std::nearbyint(exact)));
    const int high = low == shorter ? longer : std::max(1, static_cast<int>(exact * longer / shorter));
    return photo.width < photo.height ? Size{low, high} : Size{high, low};
  }
  // TorchScript multiplies by a float32 reciprocal. Dividing, as eager PyTorch does, is a row off for some sizes.
  const auto ratio = [&](int limit, int side) -> double {
    if (rounding == Rounding::torchvision) return 1.0 * limit / side;
    return 1 / static_cast<float>(side) * static_cast<float>(limit);
  };
  const double scale = std::min(ratio(min_size, shorter), ratio(max_size, longer));
  const auto scaled = [&](int side) { return std::max(1, static_cast<int>(side * scale)); };
  return {scaled(photo.width), scaled(photo.height)};
}

Size InputTransform::padded(Size resized) const {
  if (letterbox && size_divisible == 1) return *letterbox;
  const auto round_up = [&](int side) { return (side + size_divisible - 1) / size_divisible * size_divisible; };
  return {round_up(resized.width), round_up(resized.height)};
}

void InputTransform::apply(const Image& photo, Size resized, float* out) const {
  constexpr int channels = Image::channels;
  const Size whole = padded(resized);
  const std::ptrdiff_t row_length = std::ptrdiff_t{whole.width} * channels;
  const auto columns = neighbours(photo.size().width, resized.width);
  const auto rows = neighbours(photo.size().height, resized.height);

  in_parallel(resized.height, [&](int begin, int end) {
    for (int y = begin; y < end; ++y) {
      const std::uint8_t* above = photo.row(static_cast<int>(rows[y].low));
      const std::uint8_t* below = photo.row(static_cast<int>(rows[y].high));
      float* target = out + y * row_length;
      for (const Neighbours& across : columns) {
        for (int c = 0; c < channels; ++c) {
          const float top = across.blend(above[across.low * channels + c], above[across.high * channels + c]);
          const float bottom = across.blend(below[across.low * channels + c], below[across.high * channels + c]);
          *target++ = normalise(rows[y].blend(top, bottom), c);
        }
      }
      std::fill(target, out + (y + 1) * row_length, 0.0F);
    }
  });
  std::fill(out + resized.height * row_length, out + whole.height * row_length, 0.0F);
}

Image black_pixel() {
  return Image::make({1, 1}, [](std::uint8_t* pixel) { std::fill_n(pixel, Image::channels, 0); });
}

}  // namespace velours
