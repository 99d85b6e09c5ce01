#pragma once

#include "io/photo/formats.hpp"

namespace velours::photo {

/// Reads that throw instead of passing the end.
struct FileBytes {
  std::string_view format;
  std::string_view bytes;

  void require(std::int64_t length) const {
    if (length > std::ssize(bytes)) throw cut_short(format);
  }

  [[nodiscard]] std::string_view slice(std::int64_t offset, std::int64_t length) const {
    require(offset + length);
    return bytes.substr(offset, length);
  }

  [[nodiscard]] std::int64_t little_endian(std::int64_t offset, int length) const {
    const std::string_view digits = slice(offset, length);
    std::int64_t value = 0;
    for (int i = length - 1; i >= 0; --i) value = value * 256 + static_cast<std::uint8_t>(digits[i]);
    return value;
  }
};

}  // namespace velours::photo
