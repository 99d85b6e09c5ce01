#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "velours/export.hpp"
#include "velours/geometry.hpp"

namespace velours {

/// Read-only 8-bit RGB pixels. Copies and views share them.
class VELOURS_API Image {
 public:
  static constexpr int channels = 3;

  Image() = default;
  /// `pixels` points at the top left pixel and keeps the memory alive; rows start `stride` bytes apart.
  Image(std::shared_ptr<const std::uint8_t> pixels, Size size, std::ptrdiff_t stride)
      : pixels_(std::move(pixels)), size_(size), stride_(stride) {}

  /// A new image without gaps between rows. `fill(std::uint8_t*)` must write all of it.
  template <class Fill>
  static Image make(Size size, Fill&& fill) {
    const std::shared_ptr<std::uint8_t> bytes = allocate(static_cast<std::size_t>(size.area()) * channels);
    fill(bytes.get());
    return {bytes, size, std::ptrdiff_t{size.width} * channels};
  }

  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] std::ptrdiff_t stride() const { return stride_; }
  [[nodiscard]] const std::uint8_t* row(int y) const { return pixels_.get() + y * stride_; }

  /// A part of the image, without a copy. Throws Error if `rect` is empty or not inside it.
  [[nodiscard]] Image view(Rect rect) const;

 private:
  static std::shared_ptr<std::uint8_t> allocate(std::size_t bytes);

  std::shared_ptr<const std::uint8_t> pixels_;
  Size size_;
  std::ptrdiff_t stride_ = 0;
};

}  // namespace velours
