// The limits that several readers share. docs/limits.md lists them all.
#pragma once

#include <cstddef>
#include <cstdint>

namespace velours {

constexpr int max_photo_side = 1'000'000;
constexpr int max_photo_megapixels = 250;
constexpr std::size_t max_objects_in_photo = 100'000;
constexpr std::size_t max_tiles = 4096;
constexpr std::size_t max_classes = 50'000;

constexpr bool is_within_photo_limits(std::int64_t width, std::int64_t height) {
  return width <= max_photo_side && height <= max_photo_side &&
         width * height <= std::int64_t{max_photo_megapixels} * 1'000'000;
}

}  // namespace velours
