#include "io/photo/encode.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <new>

#include "io/photo/formats.hpp"
#include "io/photo/libjpeg.hpp"

namespace velours::photo {
namespace {

/// Collects libjpeg's output. Its own jpeg_mem_dest leaves no safe way to free the buffer after an error.
struct StringDestination : jpeg_destination_mgr {
  std::string bytes;

  StringDestination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr codec) { grow(codec); };
    empty_output_buffer = grow;
    term_destination = [](j_compress_ptr codec) {
      auto& self = *static_cast<StringDestination*>(codec->dest);
      self.bytes.resize(self.bytes.size() - self.free_in_buffer);
    };
  }

  static boolean grow(j_compress_ptr codec) {
    auto& self = *static_cast<StringDestination*>(codec->dest);
    const std::size_t used = self.bytes.size();
    try {
      self.bytes.resize(2 * used + 4096);
      self.next_output_byte = reinterpret_cast<JOCTET*>(self.bytes.data()) + used;
      self.free_in_buffer = self.bytes.size() - used;
      return TRUE;
    } catch (const std::bad_alloc&) {
      codec->err->msg_code = JERR_OUT_OF_MEMORY;
    }
    codec->err->error_exit(reinterpret_cast<j_common_ptr>(codec));
    return FALSE;
  }
};

}  // namespace

std::string encode_jpeg(const Image& image, int quality) {
  return reporting_memory("make a JPEG", [&] {
    const Size size = image.size();
    JpegErrors errors;
    StringDestination destination;
    jpeg_compress_struct codec{};
    codec.err = &errors;
    const std::unique_ptr<jpeg_compress_struct, decltype(&jpeg_destroy_compress)> owner(&codec, jpeg_destroy_compress);
    const bool complete = errors.attempt([&] {
      jpeg_create_compress(&codec);
      codec.dest = &destination;
      codec.image_width = size.width;
      codec.image_height = size.height;
      codec.input_components = Image::channels;
      codec.in_color_space = JCS_RGB;
      jpeg_set_defaults(&codec);
      jpeg_set_quality(&codec, quality, TRUE);
      jpeg_start_compress(&codec, TRUE);
      for (int y = 0; y < size.height; ++y) {
        auto* row = const_cast<JSAMPROW>(image.row(y));
        jpeg_write_scanlines(&codec, &row, 1);
      }
      jpeg_finish_compress(&codec);
    });
    if (!complete) throw PhotoError(fmt::format("a JPEG cannot have {} x {} pixels", size.width, size.height));
    return std::move(destination.bytes);
  });
}

}  // namespace velours::photo
