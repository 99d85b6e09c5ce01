#include "photo/formats.hpp"

#include <fmt/format.h>

namespace velours::photo {

Size checked_size(std::string_view format, std::int64_t width, std::int64_t height) {
  constexpr std::int64_t max_megapixels = 250;
  constexpr std::int64_t max_side = 1'000'000;
  if (width <= 0 || height <= 0) throw damaged(format);
  if (width > max_side || height > max_side || width * height > max_megapixels * 1'000'000) {
    throw PhotoError(fmt::format("the {} claims {} x {} pixels, and the limit is {} megapixels and {} pixels a side",
                                 format, width, height, max_megapixels, max_side));
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

PhotoError cut_short(std::string_view format) { return PhotoError{fmt::format("the {} is cut short", format)}; }

PhotoError damaged(std::string_view format) { return PhotoError{fmt::format("the {} is damaged", format)}; }

PhotoError unsupported(std::string_view kind) {
  return PhotoError{fmt::format("it is {}, which Velours cannot read; convert it to JPEG", kind)};
}

}  // namespace velours::photo
