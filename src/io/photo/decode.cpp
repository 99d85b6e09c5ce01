#include "io/photo/decode.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>

#include "io/photo/formats.hpp"
#include "io/photo/orientation.hpp"

namespace velours::photo {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset;
  std::string_view magic;

  [[nodiscard]] bool matches(std::string_view bytes) const {
    return bytes.size() >= offset && bytes.substr(offset).starts_with(magic);
  }
};

struct Readable {
  Signature signature;
  StoredHeader (*header)(std::string_view);
  StoredImage (*decode)(std::string_view, int bit_depth);
};

template <StoredImage (*Decode)(std::string_view)>
StoredImage always_8_bits(std::string_view bytes, int /*bit_depth*/) {
  return Decode(bytes);
}

struct Unreadable {
  Signature signature;
  std::string_view kind;
};

constexpr auto readable_formats = std::to_array<Readable>({
    {{0, "\xFF\xD8"}, jpeg_header, always_8_bits<decode_jpeg>},
    {{0, "\x89PNG"}, png_header, decode_png},
    {{0, "II*\0"sv}, tiff_header, decode_tiff},
    {{0, "MM\0*"sv}, tiff_header, decode_tiff},
    {{0, "II+\0"sv}, tiff_header, decode_tiff},
    {{0, "MM\0+"sv}, tiff_header, decode_tiff},
    {{8, "WEBP"}, webp_header, always_8_bits<decode_webp>},
    {{0, "BM"}, bmp_header, always_8_bits<decode_bmp>},
    {{0, "P2"}, netpbm_header, decode_netpbm},
    {{0, "P3"}, netpbm_header, decode_netpbm},
    {{0, "P5"}, netpbm_header, decode_netpbm},
    {{0, "P6"}, netpbm_header, decode_netpbm},
});

constexpr auto unreadable_formats = std::to_array<Unreadable>({
    {{4, "ftyphei"}, "a HEIC file"},
    {{4, "ftypmif1"}, "a HEIC file"},
    {{4, "ftypavi"}, "an AVIF file"},
    {{4, "ftypcrx"}, "a camera's raw file"},
    {{4, "ftyp"}, "a video"},
    {{0, "II*\0\x10\0\0\0CR"sv}, "a camera's raw file"},
    {{0, "IIRO"}, "a camera's raw file"},
    {{0, "IIU\0"sv}, "a camera's raw file"},
    {{0, "FUJIFILMCCD-RAW"}, "a camera's raw file"},
    {{0, "GIF8"}, "a GIF file"},
    {{0, "\0\0\0\x0CjP  "sv}, "a JPEG 2000 file"},
    {{0, "\0\0\0\x0CJXL "sv}, "a JPEG XL file"},
    {{0, "\xFF\x0A"}, "a JPEG XL file"},
    {{0, "P1"}, "a PBM file"},
    {{0, "P4"}, "a PBM file"},
    {{0, "%PDF"}, "a PDF file"},
});

const Readable& format_of(std::string_view bytes) {
  if (bytes.empty()) throw PhotoError("the file is empty");
  for (const auto& format : unreadable_formats) {
    if (format.signature.matches(bytes)) throw unsupported(format.kind);
  }
  for (const auto& format : readable_formats) {
    if (format.signature.matches(bytes)) return format;
  }
  if (bytes.starts_with("version https://git-lfs")) {
    throw PhotoError("it is a Git LFS pointer, not the photo itself; fetch the photo with git lfs pull");
  }
  if (bytes.find_first_not_of('\0') == std::string_view::npos) {
    throw PhotoError("the file holds only zeros, as after a copy that did not finish");
  }
  if (bytes.starts_with("https://") || bytes.starts_with("s3://")) {
    throw PhotoError("it is a list of URLs, not a photo; put @ before its name");
  }
  throw PhotoError("it is not a JPEG, PNG, TIFF, WebP, BMP, PGM or PPM photo");
}

template <class Read>
auto telling_memory_from_damage(Read read) {
  return reporting_memory("decode the photo", [&] {
    errno = 0;
    try {
      return read();
    } catch (const PhotoError&) {
      // The codecs report a failed malloc as they do bad data; errno tells the two apart.
      if (errno == ENOMEM) throw std::bad_alloc();
      throw;
    }
  });
}

}  // namespace

Image decode(std::string_view bytes, int bit_depth) {
  return telling_memory_from_damage([&] {
    const StoredImage stored = format_of(bytes).decode(bytes, bit_depth);
    return upright(stored.image, stored.orientation);
  });
}

Header read_header(std::string_view bytes) {
  constexpr std::int64_t tables_and_small_buffers = 1 << 20;
  const auto [size, exif, codec_bytes] = telling_memory_from_damage([&] { return format_of(bytes).header(bytes); });
  const std::int64_t rgb_bytes = size.area() * Image::channels;
  // The upright copy is made once the codec is gone.
  const std::int64_t beside_result = std::max(codec_bytes, is_upright(exif.orientation) ? 0 : rgb_bytes);
  return {upright_size(size, exif.orientation), rgb_bytes + beside_result + tables_and_small_buffers, exif.camera_time,
          exif.camera_model, exif.orientation};
}

}  // namespace velours::photo
