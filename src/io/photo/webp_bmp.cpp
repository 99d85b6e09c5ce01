// The formats that OpenCV decodes. It prints when a file ends early or has a bad header, so both are checked first.
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "io/photo/formats.hpp"
#include "io/photo/opencv.hpp"

namespace velours::photo {
namespace {

/// Reads that throw instead of passing the end.
struct File {
  std::string_view format;
  std::string_view bytes;

  void require(std::int64_t length) const {
    if (length > std::ssize(bytes)) throw cut_short(format);
  }

  [[nodiscard]] std::string_view slice(std::int64_t offset, std::int64_t length) const {
    require(offset + length);
    return bytes.substr(offset, length);
  }

  [[nodiscard]] std::int64_t little_endian(std::int64_t offset, int length) const {
    const std::string_view digits = slice(offset, length);
    std::int64_t value = 0;
    for (int i = length - 1; i >= 0; --i) value = value * 256 + static_cast<std::uint8_t>(digits[i]);
    return value;
  }
};

Image decode_with_opencv(const File& file, Size size, cv::ImreadModes mode) {
  if (file.bytes.size() > std::numeric_limits<int>::max()) throw damaged(file.format);
  const cv::Mat encoded(1, static_cast<int>(file.bytes.size()), CV_8U, const_cast<char*>(file.bytes.data()));
  const cv::Mat bgr = cv::imdecode(encoded, mode);
  if (bgr.empty() || Size{bgr.cols, bgr.rows} != size) throw damaged(file.format);
  return make_image(size, [&](cv::Mat& rgb) { cv::cvtColor(bgr, rgb, cv::COLOR_BGR2RGB); });  // drops alpha too
}

Size webp_size(const File& file) {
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

std::string_view webp_exif(const File& file) {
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
  // OpenCV goes by the first bytes, and would try another decoder, which prints.
  if (!bytes.starts_with("RIFF")) throw damaged("WebP");
  const File file{"WebP", bytes};
  const Exif exif = read_exif(webp_exif(file));
  const Size size = webp_size(file);
  // OpenCV's own picture, and libwebp's ARGB for what is lossless. The extended form may add a plane of alpha.
  const std::string_view form = file.slice(12, 4);
  const std::int64_t bytes_per_pixel = form == "VP8 " ? 3 : form == "VP8L" ? 5 : 6;
  constexpr std::int64_t bytes_per_column = 128;
  return {size, exif, bytes_per_pixel * size.area() + bytes_per_column * size.width + std::ssize(bytes)};
}

StoredImage decode_webp(std::string_view bytes) {
  const StoredHeader header = webp_header(bytes);
  return {decode_with_opencv({"WebP", bytes}, header.size, cv::IMREAD_UNCHANGED), header.exif.orientation};
}

StoredHeader bmp_header(std::string_view bytes) {
  constexpr std::array header_lengths{40, 52, 56, 108, 124};
  constexpr int plain = 0;
  constexpr int bit_fields = 3;
  const File file{"BMP", bytes};
  const std::int64_t pixels_offset = file.little_endian(10, 4);
  const std::int64_t header_length = file.little_endian(14, 4);
  if (std::ranges::count(header_lengths, header_length) == 0) throw unsupported("a damaged or rare kind of BMP");
  const std::int64_t signed_height = static_cast<std::int32_t>(file.little_endian(22, 4));  // negative if top down
  const Size size = checked_size("BMP", file.little_endian(18, 4), std::abs(signed_height));
  const std::int64_t bits = file.little_endian(28, 2);
  const std::int64_t compression = file.little_endian(30, 4);
  if (compression != plain && compression != bit_fields) throw unsupported("a compressed BMP");

  std::int64_t colours = bits <= 8 ? file.little_endian(46, 4) : 0;
  if (bits <= 8 && colours == 0) colours = 1 << bits;
  if (colours > 256 || 14 + header_length + 4 * colours > pixels_offset) throw damaged("BMP");
  const std::int64_t row_length = (size.width * bits + 31) / 32 * 4;
  file.require(pixels_offset + row_length * size.height);
  return {.size = size, .codec_bytes = Image::channels * size.area() + 2 * row_length};  // OpenCV's own picture
}

StoredImage decode_bmp(std::string_view bytes) {
  return {decode_with_opencv({"BMP", bytes}, bmp_header(bytes).size, cv::IMREAD_COLOR)};
}

}  // namespace velours::photo
