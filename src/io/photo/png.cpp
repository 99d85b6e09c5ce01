#include <png.h>

#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <new>

#include "io/photo/formats.hpp"

namespace velours::photo {
namespace {

class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : unread_(bytes),
        png_(png_create_read_struct(
            PNG_LIBPNG_VER_STRING, nullptr, [](png_structp png, png_const_charp) { png_longjmp(png, 1); },
            [](png_structp, png_const_charp /*warning*/) {})),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Size read_header() {
    if (info_ == nullptr) throw std::bad_alloc();
    guarded([&] {
      png_set_read_fn(png_, this, supply);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);       // ours have the better message
      png_set_crc_action(png_, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);  // or damaged EXIF would be dropped silently
      // Compressed text and colour profiles, which nothing reads, can inflate to gigabytes.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, info_);
    });
    return checked_size("PNG", png_get_image_width(png_, info_), png_get_image_height(png_, info_));
  }

  void read_pixels(Size size, std::uint8_t* pixels) {
    guarded([&] {
      png_set_expand(png_);
      png_set_strip_16(png_);
      png_set_strip_alpha(png_);
      png_set_gray_to_rgb(png_);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      for (int pass = 0; pass < passes; ++pass) {
        for (std::ptrdiff_t y = 0; y < size.height; ++y) {
          png_read_row(png_, pixels + y * size.width * Image::channels, nullptr);
        }
      }
      png_read_end(png_, info_);
    });
  }

 private:
  static void supply(png_structp png, png_bytep output, std::size_t count) {
    auto& self = *static_cast<PngReader*>(png_get_io_ptr(png));
    self.ran_out_ = count > self.unread_.size();
    if (self.ran_out_) png_longjmp(png, 1);
    self.unread_.remove_prefix(self.unread_.copy(reinterpret_cast<char*>(output), count));
  }

  /// On an error libpng jumps out of `calls`, which must own nothing.
  template <class Calls>
  void guarded(Calls calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) throw ran_out_ ? cut_short("PNG") : damaged("PNG");
    calls();
  }

  std::string_view unread_;
  bool ran_out_ = false;
  png_structp png_;
  png_infop info_;
};

/// It may come after the pixels, where libpng would find it only by decoding them.
std::string_view exif_chunk(std::string_view bytes) {
  constexpr std::size_t signature = 8;
  constexpr std::size_t framing = 12;  // a chunk's length, name and checksum
  for (std::size_t at = signature; at + framing <= bytes.size() && bytes.substr(at + 4, 4) != "IEND";) {
    const std::size_t length = png_get_uint_32(reinterpret_cast<png_const_bytep>(bytes.data() + at));
    if (bytes.substr(at + 4, 4) == "eXIf") return bytes.substr(at + 8, length);
    at += framing + length;
  }
  return {};
}

}  // namespace

StoredHeader png_header(std::string_view bytes) {
  constexpr std::int64_t bytes_per_column = 16;  // two rows of 16-bit RGBA
  const Size size = PngReader(bytes).read_header();
  return {size, read_exif(exif_chunk(bytes)), bytes_per_column * size.width};
}

StoredImage decode_png(std::string_view bytes) {
  PngReader reader(bytes);
  const Size size = reader.read_header();
  const Image image = Image::make(size, [&](std::uint8_t* pixels) { reader.read_pixels(size, pixels); });
  return {image, read_exif(exif_chunk(bytes)).orientation};
}

}  // namespace velours::photo
