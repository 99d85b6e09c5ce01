// Through libtiff itself: on a damaged TIFF, cv::imdecode prints, and may return what it could read.
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <new>
#include <vector>

#include "io/photo/formats.hpp"
#include "io/photo/tiff_deep.hpp"

namespace velours::photo {
namespace {

/// The file as libtiff sees it, and what went wrong in it.
struct Source {
  std::string_view bytes;
  toff_t position = 0;
  bool ran_out = false;
  bool has_errors = false;

  static Source& of(void* handle) { return *static_cast<Source*>(handle); }
  [[nodiscard]] PhotoError failure() const { return ran_out ? cut_short("TIFF") : damaged("TIFF"); }
};

tmsize_t read_source(thandle_t handle, void* output, tmsize_t wanted) {
  Source& source = Source::of(handle);
  const auto count = static_cast<tmsize_t>(
      source.bytes.copy(static_cast<char*>(output), wanted, std::min<toff_t>(source.position, source.bytes.size())));
  source.position += count;
  if (count < wanted) source.ran_out = true;
  return count;
}

toff_t seek_source(thandle_t handle, toff_t offset, int origin) {
  Source& source = Source::of(handle);
  if (origin == SEEK_CUR) offset += source.position;
  if (origin == SEEK_END) offset += source.bytes.size();
  return source.position = offset;
}

// Returning this keeps libtiff from going on to its process-wide handlers, which print.
constexpr int handled = 1;

int on_error(TIFF*, void* handle, const char* /*module*/, const char* /*format*/, va_list) {
  Source::of(handle).has_errors = true;
  return handled;
}

// These decoders only warn of bad data, and carry on.
int on_warning(TIFF*, void* handle, const char* module, const char* /*format*/, va_list) {
  const std::string_view name = module != nullptr ? module : "";
  if (name == "JPEGLib" || name == "PackBitsDecode" || name.starts_with("Fax")) Source::of(handle).has_errors = true;
  return handled;
}

using Tiff = std::unique_ptr<TIFF, decltype(&TIFFClose)>;

Tiff open_tiff(Source& source) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, &source);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, &source);
  const auto write = [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t handle) { return toff_t{Source::of(handle).bytes.size()}; };
  TIFF* tiff = TIFFClientOpenExt("", "r", &source, read_source, write, seek_source, close, size, nullptr, nullptr,
                                 options.get());
  if (tiff == nullptr) throw source.failure();
  source.has_errors = false;  // so far they were about tags that libtiff can do without
  return {tiff, TIFFClose};
}

// Most raw files are TIFFs whose first image is a small preview.
bool starts_with_preview(TIFF* tiff) {
  std::uint32_t kind = 0;
  TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind);
  return (kind & FILETYPE_REDUCEDIMAGE) != 0;
}

// libtiff multiplies colours by their alpha, unless told that this was done already.
void ignore_alpha(TIFF* tiff) {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) == 0 || count == 0) return;
  const std::vector<std::uint16_t> multiplied(count, EXTRASAMPLE_ASSOCALPHA);
  TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, count, multiplied.data());
}

constexpr std::int64_t rgba_bytes = 4;

/// What libtiff holds of one strip or tile, once unpacked.
std::int64_t piece_bytes(TIFF* tiff, Size size) {
  constexpr std::int64_t most_per_pixel = 16;
  constexpr std::int64_t largest_tile = 64 << 20;  // a tile may reach past a small picture
  const std::int64_t bytes = TIFFIsTiled(tiff) ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
  if (bytes <= 0 || bytes > most_per_pixel * size.area() + largest_tile) throw damaged("TIFF");
  std::uint16_t layout = PLANARCONFIG_CONTIG;
  TIFFGetField(tiff, TIFFTAG_PLANARCONFIG, &layout);
  return layout == PLANARCONFIG_SEPARATE ? rgba_bytes * bytes : bytes;
}

/// The same as it lies in the file.
std::int64_t packed_piece_bytes(TIFF* tiff, const Source& source) {
  const std::uint32_t striles = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  std::uint64_t largest = 0;
  for (std::uint32_t strile = 0; strile < striles; ++strile)
    largest = std::max(largest, TIFFGetStrileByteCount(tiff, strile));
  if (largest > source.bytes.size()) throw cut_short("TIFF");
  return static_cast<std::int64_t>(largest);
}

StoredHeader checked_header(TIFF* tiff, const Source& source) {
  if (source.ran_out) throw source.failure();
  if (starts_with_preview(tiff)) throw unsupported("a camera's raw file");
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint16_t orientation = ORIENTATION_TOPLEFT;
  TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation);
  const Size size = checked_size("TIFF", width, height);
  const std::int64_t unpacked = piece_bytes(tiff, size);
  const int channels = deep_channels(tiff);
  const std::int64_t picture = channels > 0 ? DeepImage::bytes_for(size, channels) : rgba_bytes * size.area();
  return {size, {orientation}, picture + unpacked + packed_piece_bytes(tiff, source)};
}

/// It leaves the picture's directory.
void read_camera(TIFF* tiff, Exif& exif) {
  const auto text = [&](std::uint32_t tag) -> std::string {
    const char* found = nullptr;
    return TIFFGetField(tiff, tag, &found) != 0 && found != nullptr ? found : "";
  };
  const std::string make = text(TIFFTAG_MAKE);
  const std::string model = text(TIFFTAG_MODEL);
  toff_t directory = 0;
  const bool has_exif =
      TIFFGetField(tiff, TIFFTAG_EXIFIFD, &directory) != 0 && TIFFReadEXIFDirectory(tiff, directory) != 0;
  if (has_exif) exif.camera_time = camera_time_of(text(EXIFTAG_DATETIMEORIGINAL), text(EXIFTAG_OFFSETTIMEORIGINAL));
  exif.camera_model = camera_model_of(make, model, has_exif ? text(EXIFTAG_BODYSERIALNUMBER) : "");
}

}  // namespace

StoredHeader tiff_header(std::string_view bytes) {
  Source source{bytes};
  const Tiff tiff = open_tiff(source);
  StoredHeader header = checked_header(tiff.get(), source);
  read_camera(tiff.get(), header.exif);
  return header;
}

StoredImage decode_tiff(std::string_view bytes, int bit_depth) {
  Source source{bytes};
  const Tiff tiff = open_tiff(source);
  const StoredHeader header = checked_header(tiff.get(), source);
  const Size size = header.size;
  if (deep_channels(tiff.get()) > 0) {
    const std::optional<DeepImage> deep = read_deep_tiff(tiff.get(), size);
    if (!deep || source.has_errors) throw source.failure();
    return {deep->to_8_bits(bit_depth), header.exif.orientation};
  }

  ignore_alpha(tiff.get());
  TIFFRGBAImage reader{};
  std::array<char, 1024> reason{};
  if (TIFFRGBAImageBegin(&reader, tiff.get(), /*stop on error*/ 1, reason.data()) == 0) {
    throw unsupported("a rare kind of TIFF");
  }
  const std::unique_ptr<TIFFRGBAImage, decltype(&TIFFRGBAImageEnd)> owner(&reader, TIFFRGBAImageEnd);
  reader.req_orientation = reader.orientation;  // libtiff can mirror but not turn, so it is to do neither

  const auto rgba = std::make_unique_for_overwrite<std::uint32_t[]>(size.area());
  if (TIFFRGBAImageGet(&reader, rgba.get(), reader.width, reader.height) == 0 || source.has_errors) {
    throw source.failure();
  }
  const auto drop_alpha = [&](std::uint8_t* rgb) {
    for (std::int64_t pixel = 0; pixel < size.area(); ++pixel) {
      *rgb++ = static_cast<std::uint8_t>(TIFFGetR(rgba[pixel]));
      *rgb++ = static_cast<std::uint8_t>(TIFFGetG(rgba[pixel]));
      *rgb++ = static_cast<std::uint8_t>(TIFFGetB(rgba[pixel]));
    }
  };
  return {Image::make(size, drop_alpha), header.exif.orientation};
}

}  // namespace velours::photo
