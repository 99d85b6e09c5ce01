#include "photo/decode.hpp"

#include <array>
#include <cerrno>
#include <new>

#include "photo/formats.hpp"
#include "photo/opencv.hpp"
#include "photo/orientation.hpp"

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
  StoredImage (*decode)(std::string_view);
};

struct Unreadable {
  Signature signature;
  std::string_view kind;
};

constexpr auto readable_formats = std::to_array<Readable>({
    {{0, "\xFF\xD8"}, decode_jpeg},
    {{0, "\x89PNG"}, decode_png},
    {{0, "II*\0"sv}, decode_tiff},
    {{0, "MM\0*"sv}, decode_tiff},
    {{0, "II+\0"sv}, decode_tiff},
    {{0, "MM\0+"sv}, decode_tiff},
    {{8, "WEBP"}, decode_webp},
    {{0, "BM"}, decode_bmp},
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
    {{0, "P5\n"}, "a PGM file"},
    {{0, "P6\n"}, "a PPM file"},
    {{0, "%PDF"}, "a PDF file"},
});

StoredImage decode_as_stored(std::string_view bytes) {
  if (bytes.empty()) throw PhotoError("the file is empty");
  for (const auto& format : unreadable_formats) {
    if (format.signature.matches(bytes)) throw unsupported(format.kind);
  }
  for (const auto& format : readable_formats) {
    if (format.signature.matches(bytes)) return format.decode(bytes);
  }
  if (bytes.starts_with("version https://git-lfs")) {
    throw PhotoError("it is a Git LFS pointer, not the photo itself; fetch the photo with git lfs pull");
  }
  if (bytes.find_first_not_of('\0') == std::string_view::npos) {
    throw PhotoError("the file holds only zeros, as after a copy that did not finish");
  }
  throw PhotoError("it is not a JPEG, PNG, TIFF, WebP or BMP photo");
}

}  // namespace

Image decode(std::string_view bytes) {
  return reporting_memory("decode the photo", [&] {
    errno = 0;
    try {
      const StoredImage stored = decode_as_stored(bytes);
      return upright(stored.image, stored.orientation);
    } catch (const PhotoError&) {
      // The codecs report a failed malloc as they do bad data; errno tells the two apart.
      if (errno == ENOMEM) throw std::bad_alloc();
      throw;
    }
  });
}

}  // namespace velours::photo
