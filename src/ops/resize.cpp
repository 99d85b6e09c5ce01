#include "ops/resize.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <vector>

#include "ops/parallel.hpp"

namespace velours {
namespace {

std::vector<Neighbours> neighbours(int source, int target) {
  std::vector<Neighbours> found(target);
  for (int i = 0; i < target; ++i) found[i] = Neighbours::of(i, source, target);
  return found;
}

constexpr int channels = Image::channels;

/// A source row's two pixels around each target column, packed so that the compiler can blend them in vectors.
struct RowTaps {
  explicit RowTaps(std::size_t columns) : low(columns * channels), high(columns * channels) {}

  void take(const std::uint8_t* row, std::span<const Neighbours> columns) {
    std::uint8_t* left = low.data();
    std::uint8_t* right = high.data();
    const std::ptrdiff_t last = columns.back().high;
    for (const Neighbours& across : columns) {
      const auto copy = [&](std::size_t bytes) {
        std::memcpy(left, row + across.low * channels, bytes);
        std::memcpy(right, row + across.high * channels, bytes);
      };
      // Four bytes move faster than three. Before the last pixel, both sides have room for the spare one.
      across.high < last ? copy(4) : copy(channels);
      left += channels;
      right += channels;
    }
  }

  std::vector<std::uint8_t> low;
  std::vector<std::uint8_t> high;
};

/// `weights` has each column's `high_weight`, once for each channel.
void blend_row(const RowTaps& above, const RowTaps& below, std::span<const float> weights, Neighbours down,
               Normaliser normalise, float* __restrict row) {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const Neighbours across{.high_weight = weights[i]};
    row[i] = down.blend(across.blend(above.low[i], above.high[i]), across.blend(below.low[i], below.high[i]));
  }
  for (std::size_t x = 0; x < weights.size() / channels; ++x) {
    for (int c = 0; c < channels; ++c) row[x * channels + c] = normalise(row[x * channels + c], c);
  }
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
  const Size whole = padded(resized);
  const std::ptrdiff_t row_length = std::ptrdiff_t{whole.width} * channels;
  const auto columns = neighbours(photo.size().width, resized.width);
  const auto rows = neighbours(photo.size().height, resized.height);
  std::vector<float> weights(columns.size() * channels);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = columns[i / channels].high_weight;

  in_parallel(resized.height, [&](int begin, int end) {
    RowTaps above(columns.size());
    RowTaps below(columns.size());
    for (int y = begin; y < end; ++y) {
      above.take(photo.row(static_cast<int>(rows[y].low)), columns);
      below.take(photo.row(static_cast<int>(rows[y].high)), columns);
      float* row = out + y * row_length;
      blend_row(above, below, weights, rows[y], normalise, row);
      std::fill(row + weights.size(), row + row_length, 0.0F);
    }
  });
  std::fill(out + resized.height * row_length, out + whole.height * row_length, 0.0F);
}

Image black_pixel() {
  return Image::make({1, 1}, [](std::uint8_t* pixel) { std::fill_n(pixel, Image::channels, 0); });
}

}  // namespace velours
