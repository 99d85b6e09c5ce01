#include <webp/decode.h>

#include <new>

#include "io/photo/file_bytes.hpp"

namespace velours::photo {
namespace {

Size webp_size(const FileBytes& file) {
  const std::string_view first_chunk = file.slice(12, 4);
  if (first_chunk == "VP8 ") {
    return checked_size("WebP", file.little_endian(26, 2) & 0x3FFF, file.little_endian(28, 2) & 0x3FFF);
  }
  if (first_chunk == "VP8L") {
    const std::int64_t sides = file.little_endian(21, 4);
    return checked_size("WebP", (sides & 0x3FFF) + 1, (sides >> 14 & 0x3FFF) + 1);
  }
  if (first_chunk != "VP8X") throw damaged("WebP");
  constexpr int animation_flag = 2;
  if ((file.little_endian(20, 1) & animation_flag) != 0) throw unsupported("an animated WebP");
  return checked_size("WebP", file.little_endian(24, 3) + 1, file.little_endian(27, 3) + 1);
}

std::string_view webp_exif(const FileBytes& file) {
  const std::int64_t end = 8 + file.little_endian(4, 4);
  file.require(end);
  for (std::int64_t chunk = 12; chunk + 8 <= end;) {
    const std::int64_t length = file.little_endian(chunk + 4, 4);
    if (chunk + 8 + length > end) throw damaged("WebP");
    if (file.slice(chunk, 4) == "EXIF") return file.slice(chunk + 8, length);
    chunk += 8 + length + length % 2;
  }
  return {};
}

}  // namespace

StoredHeader webp_header(std::string_view bytes) {
  if (!bytes.starts_with("RIFF")) throw damaged("WebP");
  const FileBytes file{"WebP", bytes};
  const Exif exif = read_exif(webp_exif(file));
  const Size size = webp_size(file);
  // libwebp's ARGB for what is lossless. The extended form may add a plane of alpha.
  const std::string_view form = file.slice(12, 4);
  const std::int64_t bytes_per_pixel = form == "VP8 " ? 0 : form == "VP8L" ? 5 : 6;
  constexpr std::int64_t bytes_per_column = 128;
  return {size, exif, bytes_per_pixel * size.area() + bytes_per_column * size.width + std::ssize(bytes)};
}

StoredImage decode_webp(std::string_view bytes) {
  const StoredHeader header = webp_header(bytes);
  const auto fill = [&](std::uint8_t* pixels) {
    WebPDecoderConfig config;
    if (WebPInitDecoderConfig(&config) == 0) throw Error("libwebp is not the one that Velours was built with");
    config.output.colorspace = MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = {pixels, header.size.width * Image::channels,
                            static_cast<std::size_t>(header.size.area()) * Image::channels};
    const VP8StatusCode status = WebPDecode(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), &config);
    if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
    if (status != VP8_STATUS_OK || Size{config.output.width, config.output.height} != header.size)
      throw damaged("WebP");
  };
  return {Image::make(header.size, fill), header.exif.orientation};
}

}  // namespace velours::photo
