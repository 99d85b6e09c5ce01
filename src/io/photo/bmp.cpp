#include <algorithm>
#include <array>
#include <cstdlib>

#include "io/photo/file_bytes.hpp"

namespace velours::photo {
namespace {

using Masks = std::array<std::uint32_t, Image::channels>;

struct Layout {
  Size size;
  bool is_top_down = false;
  int bits = 0;
  Masks masks = {};               // of red, green and blue, for 16 and 32 bits
  std::string_view palette = {};  // blue, green, red and a spare byte for each colour
  std::string_view rows = {};
  std::int64_t row_length = 0;
};

Masks stated_masks(const FileBytes& file) {
  Masks masks;
  for (int channel = 0; channel < Image::channels; ++channel)
    masks[channel] = static_cast<std::uint32_t>(file.little_endian(54 + 4 * channel, 4));
  if (std::ranges::count(masks, 0U) > 0) throw damaged("BMP");
  return masks;
}

Layout layout_of(std::string_view bytes) {
  constexpr std::array header_lengths{40, 52, 56, 108, 124};
  constexpr std::array depths{1, 4, 8, 16, 24, 32};
  constexpr int plain = 0;
  constexpr int bit_fields = 3;
  const FileBytes file{"BMP", bytes};
  const std::int64_t pixels_offset = file.little_endian(10, 4);
  const std::int64_t header_length = file.little_endian(14, 4);
  if (std::ranges::count(header_lengths, header_length) == 0) throw unsupported("a damaged or rare kind of BMP");
  const std::int64_t signed_height = static_cast<std::int32_t>(file.little_endian(22, 4));
  const Size size = checked_size("BMP", file.little_endian(18, 4), std::abs(signed_height));
  const auto bits = static_cast<int>(file.little_endian(28, 2));
  const std::int64_t compression = file.little_endian(30, 4);
  if (compression != plain && compression != bit_fields) throw unsupported("a compressed BMP");
  if (std::ranges::count(depths, bits) == 0 || (compression == bit_fields && bits % 16 != 0)) throw damaged("BMP");

  std::int64_t colours = bits <= 8 ? file.little_endian(46, 4) : 0;
  if (bits <= 8 && colours == 0) colours = 1 << bits;
  if (colours > 256 || 14 + header_length + 4 * colours > pixels_offset) throw damaged("BMP");
  const Masks usual_masks = bits == 16 ? Masks{0x7C00, 0x3E0, 0x1F} : Masks{0xFF0000, 0xFF00, 0xFF};
  const std::int64_t row_length = (std::int64_t{size.width} * bits + 31) / 32 * 4;
  return {.size = size,
          .is_top_down = signed_height < 0,
          .bits = bits,
          .masks = compression == bit_fields ? stated_masks(file) : usual_masks,
          .palette = file.slice(14 + header_length, 4 * colours),
          .rows = file.slice(pixels_offset, row_length * size.height),
          .row_length = row_length};
}

void read_pixel(const Layout& layout, const std::uint8_t* row, std::size_t x, std::uint8_t* rgb) {
  const std::size_t first_bit = x * layout.bits;
  const std::uint8_t* first = row + first_bit / 8;
  if (layout.bits == 24) {
    std::reverse_copy(first, first + Image::channels, rgb);
  } else if (layout.bits <= 8) {
    const std::size_t colour = *first >> (8 - layout.bits - first_bit % 8) & ((1U << layout.bits) - 1);
    const bool is_listed = 4 * colour < layout.palette.size();
    for (int channel = 0; channel < Image::channels; ++channel)
      rgb[channel] = is_listed ? layout.palette[4 * colour + 2 - channel] : 0;
  } else {
    std::uint32_t word = 0;
    for (int byte = layout.bits / 8 - 1; byte >= 0; --byte) word = word << 8U | first[byte];
    for (int channel = 0; channel < Image::channels; ++channel) {
      const std::uint32_t mask = layout.masks[channel];
      rgb[channel] = static_cast<std::uint8_t>(std::uint64_t{word & mask} * 255 / mask);
    }
  }
}

}  // namespace

StoredHeader bmp_header(std::string_view bytes) { return {layout_of(bytes).size}; }

StoredImage decode_bmp(std::string_view bytes) {
  const Layout layout = layout_of(bytes);
  const auto [width, height] = layout.size;
  return {Image::make(layout.size, [&](std::uint8_t* rgb) {
    for (int y = 0; y < height; ++y) {
      const std::int64_t offset = (layout.is_top_down ? y : height - 1 - y) * layout.row_length;
      const auto* row = reinterpret_cast<const std::uint8_t*>(layout.rows.data()) + offset;
      for (int x = 0; x < width; ++x, rgb += Image::channels) read_pixel(layout, row, x, rgb);
    }
  })};
}

}  // namespace velours::photo
