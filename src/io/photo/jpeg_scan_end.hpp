// What follows the last block of a sequential JPEG. libjpeg cannot say where that block ends, and takes padding for
// picture, so the Huffman codes are walked here. Only files that do not end cleanly need it.
#pragma once

#include <string_view>

#include "io/photo/libjpeg.hpp"

namespace velours::photo {

/// Cameras leave a few bytes before a marker. Fewer than this many pass unexamined.
constexpr std::size_t max_stray_bytes = 32;

enum class ScanEnd { whole, cut_short, damaged };

/// `codec` has read the picture's only scan, which is Huffman-coded. `scan` is its bytes, up to the next marker.
ScanEnd examine_scan_end(const jpeg_decompress_struct& codec, std::string_view scan, bool has_end_marker);

/// Without the bytes at the end that equal the last one.
inline std::string_view without_last_run(std::string_view bytes) {
  return bytes.empty() ? bytes : bytes.substr(0, bytes.find_last_not_of(bytes.back()) + 1);
}

}  // namespace velours::photo
