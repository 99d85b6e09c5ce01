#include "io/photo/bit_depth.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "velours/error.hpp"

namespace velours::photo {
namespace {

constexpr int white_of(int bits) { return (1 << bits) - 1; }

/// The most that sensors put into 16 bits without filling them.
constexpr int deepest_sensor = 14;

}  // namespace

DeepImage::DeepImage(Size size, int channels)
    : size_(size),
      channels_(channels),
      count_(size.area() * channels),
      samples_(std::make_unique_for_overwrite<std::uint16_t[]>(count_)) {}

/// Sensors have hot pixels, and cameras write counters into the first samples and a clock at full white.
bool DeepImage::has_many(const auto& are_such) const {
  constexpr std::ptrdiff_t one_in = 1000;
  const auto counts = [&](int sample) { return sample != full_range && are_such(sample); };
  return std::ranges::count_if(values(), counts) > std::ssize(values()) / one_in;
}

bool DeepImage::exceeds(int value) const {
  return has_many([&](int sample) { return sample > value; });
}

/// Stretching may round a sample up by one.
bool DeepImage::has_only_multiples_of(int step) const {
  return !has_many([&](int sample) { return sample % step > 1; });
}

int DeepImage::white(int stated_bits) const {
  if (format_white != full_range) return format_white;
  if (stated_bits != 0) {
    if (!exceeds(white_of(stated_bits))) return white_of(stated_bits);
    throw PhotoError(fmt::format("its values reach {}, which is more than the stated bit depth of {} can hold",
                                 std::ranges::max(values()), stated_bits));
  }
  if (tagged_bits >= 8 && tagged_bits <= deepest_sensor) {
    if (exceeds(white_of(tagged_bits))) {
      if (may_be_stretched) return full_range;
    } else if (!may_be_stretched || !has_only_multiples_of(1 << (16 - tagged_bits))) {
      return white_of(tagged_bits);
    }
  }
  if (exceeds(white_of(deepest_sensor)) || !exceeds(0)) return full_range;
  int least_bits = 10;
  while (exceeds(white_of(least_bits))) least_bits += 2;
  throw PhotoError(
      fmt::format("its 16-bit values fit in {0} bits, so it is either dark or from a camera of fewer bits; state the "
                  "camera's bit depth with a step such as `sensor: {{type: bit_depth, bits: {0}}}`, or in training "
                  "with --bit-depth",
                  least_bits));
}

Image DeepImage::to_8_bits(int stated_bits) const {
  const int top = white(stated_bits);
  std::vector<std::uint8_t> levels(full_range + 1);
  for (int value = 0; value <= full_range; ++value) {
    const int light = zero_is_white ? top - std::min(value, top) : std::min(value, top);
    // With a whole number of bits, the first of these keeps the highest 8.
    levels[value] = static_cast<std::uint8_t>(top >= 255 ? light * 256 / (top + 1) : (light * 255 + top / 2) / top);
  }
  return Image::make(size_, [&](std::uint8_t* rgb) {
    const int copies = Image::channels / channels_;
    for (const std::uint16_t sample : values()) rgb = std::fill_n(rgb, copies, levels[sample]);
  });
}

}  // namespace velours::photo
