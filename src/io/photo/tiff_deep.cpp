#include "io/photo/tiff_deep.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

namespace velours::photo {
namespace {

template <class Number = std::uint16_t>
Number field(TIFF* tiff, std::uint32_t tag) {
  Number value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

/// libtiff gives samples of 16 bits in the machine's byte order. Narrower ones are packed, with the highest bit first.
std::uint16_t sample_in(const std::uint8_t* row, std::size_t index, unsigned bits) {
  const std::uint8_t* bytes = row + index * bits / 8;
  std::uint16_t sample = 0;
  if (bits == 16) {
    std::memcpy(&sample, bytes, sizeof sample);
    return sample;
  }
  const unsigned window = bytes[0] << 16U | bytes[1] << 8U | bytes[2];
  return static_cast<std::uint16_t>(window >> (24 - bits - index * bits % 8) & ((1U << bits) - 1));
}

/// Some programs put the picture's own brightest value into MaxSampleValue, so only a whole number of bits counts.
int tagged_bits(TIFF* tiff) {
  const unsigned values = field(tiff, TIFFTAG_MAXSAMPLEVALUE) + 1U;
  return values == 1U << 10U || values == 1U << 12U || values == 1U << 14U ? std::countr_zero(values) : 0;
}

/// A strip is read as a tile that is as wide as the picture.
class TileReader {
 public:
  TileReader(TIFF* tiff, Size size)
      : tiff_(tiff),
        size_(size),
        is_tiled_(TIFFIsTiled(tiff) != 0),
        is_planar_(field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE),
        width_(is_tiled_ ? field<std::uint32_t>(tiff, TIFFTAG_TILEWIDTH) : size.width),
        height_(field<std::uint32_t>(tiff, is_tiled_ ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP)),
        row_bytes_(is_tiled_ ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff)),
        tile_bytes_(is_tiled_ ? TIFFTileSize(tiff) : TIFFStripSize(tiff)),
        tile_(tile_bytes_ + 2) {}  // sample_in looks past the last sample

  bool read_into(DeepImage& image) {
    if (width_ == 0 || height_ == 0) return false;
    for (int plane = 0; plane < (is_planar_ ? channels_ : 1); ++plane) {
      for (std::int64_t top = 0; top < size_.height; top += height_) {
        for (std::int64_t left = 0; left < size_.width; left += width_) {
          const Rect rect{static_cast<int>(left), static_cast<int>(top),
                          static_cast<int>(std::min<std::int64_t>(left + width_, size_.width)),
                          static_cast<int>(std::min<std::int64_t>(top + height_, size_.height))};
          if (read_tile(rect, static_cast<std::uint16_t>(plane)) < rect.height() * row_bytes_) return false;
          place_tile(rect, plane, image);
        }
      }
    }
    return true;
  }

 private:
  tmsize_t read_tile(Rect rect, std::uint16_t plane) {
    return is_tiled_ ? TIFFReadTile(tiff_, tile_.data(), rect.x0, rect.y0, 0, plane)
                     : TIFFReadEncodedStrip(tiff_, TIFFComputeStrip(tiff_, rect.y0, plane), tile_.data(), tile_bytes_);
  }

  void place_tile(Rect rect, int plane, DeepImage& image) const {
    const std::size_t step = is_planar_ ? 1 : field(tiff_, TIFFTAG_SAMPLESPERPIXEL);
    const unsigned bits = field(tiff_, TIFFTAG_BITSPERSAMPLE);
    for (int y = rect.y0; y < rect.y1; ++y) {
      const std::uint8_t* row = tile_.data() + (y - rect.y0) * row_bytes_;
      std::uint16_t* pixel = &image.samples()[(std::size_t{1} * y * size_.width + rect.x0) * channels_ + plane];
      for (int x = 0; x < rect.width(); ++x, pixel += channels_) {
        for (int channel = 0; channel < (is_planar_ ? 1 : channels_); ++channel)
          pixel[channel] = sample_in(row, x * step + channel, bits);
      }
    }
  }

  TIFF* tiff_;
  Size size_;
  int channels_ = deep_channels(tiff_);
  bool is_tiled_;
  bool is_planar_;
  std::int64_t width_;
  std::int64_t height_;
  tmsize_t row_bytes_;
  tmsize_t tile_bytes_;
  std::vector<std::uint8_t> tile_;
};

}  // namespace

int deep_channels(TIFF* tiff) {
  const int bits = field(tiff, TIFFTAG_BITSPERSAMPLE);
  const int samples = field(tiff, TIFFTAG_SAMPLESPERPIXEL);
  if (bits <= 8 || bits > 16 || field(tiff, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP) return 0;
  std::uint16_t kind = samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB;
  TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &kind);
  if (kind == PHOTOMETRIC_MINISBLACK || kind == PHOTOMETRIC_MINISWHITE) return 1;
  return kind == PHOTOMETRIC_RGB && samples >= 3 ? 3 : 0;
}

std::optional<DeepImage> read_deep_tiff(TIFF* tiff, Size size) {
  DeepImage image(size, deep_channels(tiff));
  image.format_white = (1 << field(tiff, TIFFTAG_BITSPERSAMPLE)) - 1;
  image.tagged_bits = tagged_bits(tiff);
  std::uint16_t kind = 0;
  image.zero_is_white = TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &kind) != 0 && kind == PHOTOMETRIC_MINISWHITE;
  if (!TileReader(tiff, size).read_into(image)) return std::nullopt;
  return image;
}

}  // namespace velours::photo
