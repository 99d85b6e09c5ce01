#include "io/photo/formats.hpp"

#include <fmt/format.h>

#include "base/limits.hpp"

namespace velours::photo {

Size checked_size(std::string_view format, std::int64_t width, std::int64_t height) {
  if (width <= 0 || height <= 0) throw damaged(format);
  if (!is_within_photo_limits(width, height)) {
    throw PhotoError(fmt::format("the {} claims {} x {} pixels, and the limit is {} megapixels and {} pixels a side",
                                 format, width, height, max_photo_megapixels, max_photo_side));
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

PhotoError cut_short(std::string_view format) { return PhotoError{fmt::format("the {} is cut short", format)}; }

PhotoError damaged(std::string_view format) { return PhotoError{fmt::format("the {} is damaged", format)}; }

PhotoError unsupported(std::string_view kind) {
  return PhotoError{fmt::format("it is {}, which Velours cannot read; convert it to JPEG", kind)};
}

}  // namespace velours::photo
