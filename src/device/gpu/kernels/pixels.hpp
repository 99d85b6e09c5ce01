// From a photo's bytes to the networks' inputs, as rows of RGB floats.
#pragma once

#include "base/frame.hpp"
#include "device/gpu/kernels/rows.hpp"
#include "ops/resize.hpp"
#include "velours/frame_signature.hpp"

namespace velours::gpu {

/// A frame on the GPU, in any pixel format.
struct PixelView {
  const std::uint8_t* bytes = nullptr;
  Size size;
  std::ptrdiff_t stride = 0;
  PixelLayout layout;

  [[nodiscard]] VELOURS_HOST_DEVICE std::uint8_t at(std::ptrdiff_t x, std::ptrdiff_t y, int channel) const {
    return bytes[y * stride + x * layout.bytes_per_pixel + layout.offsets[channel]];
  }
};

/// A thread for each pixel of the padded input.
struct ResizePhoto {
  PixelView photo;
  Size resized;
  int padded_width;
  Normaliser normalise;
  float* out;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const auto x = static_cast<int>(thread % padded_width);
    const auto y = static_cast<int>(thread / padded_width);
    float* pixel = out + thread * Image::channels;
    if (x >= resized.width || y >= resized.height) {
      pixel[0] = pixel[1] = pixel[2] = 0;
      return;
    }
    const auto across = Neighbours::of(x, photo.size.width, resized.width);
    const auto down = Neighbours::of(y, photo.size.height, resized.height);
    for (int c = 0; c < Image::channels; ++c) {
      const float top = across.blend(photo.at(across.low, down.low, c), photo.at(across.high, down.low, c));
      const float bottom = across.blend(photo.at(across.low, down.high, c), photo.at(across.high, down.high, c));
      pixel[c] = normalise(down.blend(top, bottom), c);
    }
  }
};

/// A thread for each cell of a FrameSignature, which it samples on a grid.
struct MeasureCells {
  static constexpr int most_samples = 16;  // along each side of a cell

  PixelView photo;
  FrameSignature::Cell* out;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const int across = samples(photo.size.width, FrameSignature::columns);
    const int down = samples(photo.size.height, FrameSignature::rows);
    // Detail is taken at about the scale that a detector sees.
    const int step = greater(photo.size.width / 640, 1);
    // Where each sample and its neighbour lie in a row. That takes a division, so it is worked out once.
    std::ptrdiff_t here[most_samples];
    std::ptrdiff_t beside[most_samples];
    for (int i = 0; i < across; ++i) {
      const std::ptrdiff_t x =
          place(thread % FrameSignature::columns * across + i, FrameSignature::columns * across, photo.size.width);
      here[i] = x * photo.layout.bytes_per_pixel;
      beside[i] = lesser<std::ptrdiff_t>(x + step, photo.size.width - 1) * photo.layout.bytes_per_pixel;
    }
    int lumas = 0;
    int steps = 0;
    // In a small photo, a sample's neighbours are mostly samples too. Their luma is then not worked out again.
    int known_y = -1;
    int known[most_samples];
    for (int j = 0; j < down; ++j) {
      const int y = place(thread / FrameSignature::columns * down + j, FrameSignature::rows * down, photo.size.height);
      const std::uint8_t* row = photo.bytes + y * photo.stride;
      for (int i = 0; y != known_y && i < across; ++i) known[i] = luma(row + here[i]);
      known_y = lesser(y + step, photo.size.height - 1);
      for (int i = 0; i < across; ++i) {
        const int sample = known[i];
        const int right = i + 1 < across && beside[i] == here[i + 1] ? known[i + 1] : luma(row + beside[i]);
        known[i] = luma(photo.bytes + known_y * photo.stride + here[i]);
        lumas += sample;
        steps += distance(sample, right) + distance(sample, known[i]);
      }
    }
    const int count = across * down;
    out[thread].luma = static_cast<std::uint8_t>((lumas + count / 2) / count);
    out[thread].detail = static_cast<std::uint8_t>(lesser((4 * steps + count / 2) / count, 255));
  }

  VELOURS_HOST_DEVICE static int samples(int pixels, int cells) {
    return lesser(pixels / cells + 1, int{most_samples});
  }
  VELOURS_HOST_DEVICE static int distance(int a, int b) { return greater(a, b) - lesser(a, b); }
  VELOURS_HOST_DEVICE static int place(std::int64_t sample, int sample_count, int pixels) {
    return static_cast<int>((2 * sample + 1) * pixels / sample_count / 2);
  }
  [[nodiscard]] VELOURS_HOST_DEVICE int luma(const std::uint8_t* pixel) const {
    const auto& offsets = photo.layout.offsets;
    return (77 * pixel[offsets[0]] + 150 * pixel[offsets[1]] + 29 * pixel[offsets[2]] + 128) / 256;
  }
};

/// The source pixels under one target pixel, and their weights in fixed point.
struct Window {
  int first_pixel = 0;
  int pixels = 0;
  int first_weight = 0;
  int fraction_bits = 0;
};

/// A weighted sum of bytes, rounded to a byte.
class FixedPointSum {
 public:
  VELOURS_HOST_DEVICE explicit FixedPointSum(int fraction_bits)
      : fraction_bits_(fraction_bits), sum_(1 << (fraction_bits - 1)) {}

  VELOURS_HOST_DEVICE void add(std::uint8_t value, std::int16_t weight) { sum_ += value * weight; }
  [[nodiscard]] VELOURS_HOST_DEVICE std::uint8_t byte() const {
    return static_cast<std::uint8_t>(lesser(sum_ >> fraction_bits_, 255));
  }

 private:
  int fraction_bits_;
  int sum_;
};

/// The first pass over crops: a thread for each target column of each source row.
struct ResizeAcross {
  struct Crop {
    int x0 = 0;
    bool blanked = false;
    MaskView foreground;
  };

  PixelView photo;
  const Crop* crops;
  Bands rows;
  const Window* windows;  // those across, then those down, for each crop
  const std::int16_t* weights;
  Size size;
  std::uint8_t* out;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const Row row = rows[thread / size.width];
    const Crop crop = crops[row.item];
    const Window window = windows[row.item * (size.width + size.height) + thread % size.width];
    const int left = crop.x0 + window.first_pixel;
    const FixedPointSum zero(window.fraction_bits);
    FixedPointSum sums[Image::channels] = {zero, zero, zero};
    const Run* run = crop.foreground.first_after(row.y, left);
    for (int i = 0; i < window.pixels; ++i) {
      const int x = left + i;
      if (run != nullptr && run->x1 <= x) run = crop.foreground.next(run);
      if (crop.blanked && (run == nullptr || x < run->x0)) continue;
      for (int c = 0; c < Image::channels; ++c) sums[c].add(photo.at(x, row.y, c), weights[window.first_weight + i]);
    }
    for (int c = 0; c < Image::channels; ++c) out[thread * Image::channels + c] = sums[c].byte();
  }
};

/// The second pass: a thread for each target pixel of each crop.
struct ResizeDown {
  const std::uint8_t* narrowed;
  Bands rows;
  const Window* windows;
  const std::int16_t* weights;
  Size size;
  Normaliser normalise;
  float* out;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const std::int64_t crop = thread / size.width / size.height;
    const Window window = windows[crop * (size.width + size.height) + size.width + thread / size.width % size.height];
    const std::int64_t top = rows.bands[crop].first_thread + window.first_pixel;
    for (int c = 0; c < Image::channels; ++c) {
      FixedPointSum sum(window.fraction_bits);
      for (int i = 0; i < window.pixels; ++i) {
        sum.add(narrowed[((top + i) * size.width + thread % size.width) * Image::channels + c],
                weights[window.first_weight + i]);
      }
      out[thread * Image::channels + c] = normalise(sum.byte(), c);
    }
  }
};

}  // namespace velours::gpu
