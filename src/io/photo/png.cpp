#include <endian.h>
#include <png.h>

#include <algorithm>
#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <new>

#include "io/photo/bit_depth.hpp"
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
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, reinterpret_cast<png_const_bytep>("sBIT"), 1);
      png_read_info(png_, info_);
    });
    return checked_size("PNG", png_get_image_width(png_, info_), png_get_image_height(png_, info_));
  }

  [[nodiscard]] bool is_deep() const { return png_get_bit_depth(png_, info_) == 16; }
  /// Without alpha.
  [[nodiscard]] int channels() const { return (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1; }

  Image read_rgb(Size size) {
    guarded([&] {
      png_set_expand(png_);
      png_set_gray_to_rgb(png_);
    });
    return Image::make(size, [&](std::uint8_t* pixels) { read_rows(size.height, pixels); });
  }

  DeepImage read_deep(Size size) {
    DeepImage image(size, channels());
    if (png_color_8p bits = nullptr; png_get_sBIT(png_, info_, &bits) != 0) {
      image.tagged_bits = channels() == 1 ? bits->gray : std::max({bits->red, bits->green, bits->blue});
      image.may_be_stretched = true;
    }
    read_rows(size.height, reinterpret_cast<std::uint8_t*>(image.samples().data()));
    for (std::uint16_t& sample : image.samples()) sample = be16toh(sample);
    return image;
  }

 private:
  void read_rows(int height, std::uint8_t* rows) {
    guarded([&] {
      png_set_strip_alpha(png_);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      const std::size_t row_bytes = png_get_rowbytes(png_, info_);
      for (int pass = 0; pass < passes; ++pass) {
        for (int y = 0; y < height; ++y) png_read_row(png_, rows + y * row_bytes, nullptr);
      }
      png_read_end(png_, info_);
    });
  }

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
  PngReader reader(bytes);
  const Size size = reader.read_header();
  const std::int64_t deep_bytes = reader.is_deep() ? DeepImage::bytes_for(size, reader.channels()) : 0;
  return {size, read_exif(exif_chunk(bytes)), bytes_per_column * size.width + deep_bytes};
}

StoredImage decode_png(std::string_view bytes, int bit_depth) {
  PngReader reader(bytes);
  const Size size = reader.read_header();
  const Image image = reader.is_deep() ? reader.read_deep(size).to_8_bits(bit_depth) : reader.read_rgb(size);
  return {image, read_exif(exif_chunk(bytes)).orientation};
}

}  // namespace velours::photo
