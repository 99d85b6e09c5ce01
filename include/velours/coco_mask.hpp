// Masks to and from COCO's three forms, with pycocotools' pixels. Malformed input throws Error.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "velours/mask.hpp"

namespace velours {

/// Plain RLE: lengths of background and object in turn, down the columns. They add up to height x width.
VELOURS_API std::vector<std::uint32_t> to_coco_counts(const Mask& mask);
VELOURS_API Mask from_coco_counts(Size size, std::span<const std::uint32_t> counts);

/// Compressed RLE.
VELOURS_API std::string to_coco_string(const Mask& mask);
VELOURS_API Mask from_coco_string(Size size, std::string_view text);

/// Polygons whose union is exactly the mask. COCO has no holes, so a hole is joined to its outline by a slit.
VELOURS_API std::vector<Polygon> to_coco_polygons(const Mask& mask);
/// The union of the polygons. One of fewer than three points covers nothing.
/// Coordinates must be finite, and at most ten million pixels from the origin.
VELOURS_API Mask from_coco_polygons(Size size, std::span<const Polygon> polygons);

}  // namespace velours
