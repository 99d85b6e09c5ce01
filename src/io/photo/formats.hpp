// The decoder of each format, and what they share.
#pragma once

#include <cstdint>
#include <new>
#include <string>
#include <string_view>

#include "io/photo/exif.hpp"
#include "velours/error.hpp"
#include "velours/image.hpp"

namespace velours::photo {

/// Pixels as the file has them, and the EXIF orientation that says how to turn them.
struct StoredImage {
  Image image;
  int orientation = 1;
};

struct StoredHeader {
  Size size;
  Exif exif = {};
  std::int64_t codec_bytes = 0;  ///< What decoding takes beyond the RGB result.
};

StoredHeader jpeg_header(std::string_view bytes);
StoredHeader png_header(std::string_view bytes);
StoredHeader tiff_header(std::string_view bytes);
StoredHeader webp_header(std::string_view bytes);
StoredHeader bmp_header(std::string_view bytes);
StoredHeader netpbm_header(std::string_view bytes);

StoredImage decode_jpeg(std::string_view bytes);
StoredImage decode_png(std::string_view bytes, int bit_depth);
StoredImage decode_tiff(std::string_view bytes, int bit_depth);
StoredImage decode_webp(std::string_view bytes);
StoredImage decode_bmp(std::string_view bytes);
StoredImage decode_netpbm(std::string_view bytes, int bit_depth);

/// The size that a header claims. Throws PhotoError if it is empty or over the limits.
Size checked_size(std::string_view format, std::int64_t width, std::int64_t height);

PhotoError cut_short(std::string_view format);
PhotoError damaged(std::string_view format);
/// `kind` completes "it is ...".
PhotoError unsupported(std::string_view kind);

/// Runs `work`, and turns what the allocator throws into OutOfMemory. `task` completes "not enough memory to ...".
auto reporting_memory(const char* task, const auto& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(std::string("there is not enough memory to ") + task);
  }
}

}  // namespace velours::photo
