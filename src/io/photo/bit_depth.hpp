// Samples of more than 8 bits. docs/photos.md says which value is taken for white.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "velours/image.hpp"

namespace velours::photo {

/// Grey or RGB pixels of up to 16 bits, row by row, and what their file says of their range.
class DeepImage {
 public:
  static constexpr int full_range = 65535;

  DeepImage(Size size, int channels);

  static std::int64_t bytes_for(Size size, int channels) { return 2 * size.area() * channels; }

  [[nodiscard]] std::span<std::uint16_t> samples() { return {samples_.get(), count_}; }

  /// `stated_bits` is the user's word, or 0. Throws PhotoError if white is in doubt, or the samples pass it.
  [[nodiscard]] Image to_8_bits(int stated_bits) const;

  /// What the format itself takes for white. Only the full range leaves room for a sensor of fewer bits.
  int format_white = full_range;
  /// What an optional tag says of the sensor, or 0.
  int tagged_bits = 0;
  /// Whether that tag may also stand on samples that were stretched to the full range, as PNG's does.
  bool may_be_stretched = false;
  bool zero_is_white = false;

 private:
  [[nodiscard]] std::span<const std::uint16_t> values() const { return {samples_.get(), count_}; }
  [[nodiscard]] bool has_many(const auto& are_such) const;
  [[nodiscard]] bool exceeds(int value) const;
  [[nodiscard]] bool has_only_multiples_of(int step) const;
  [[nodiscard]] int white(int stated_bits) const;

  Size size_;
  int channels_;
  std::size_t count_;
  std::unique_ptr<std::uint16_t[]> samples_;
};

}  // namespace velours::photo
