#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "io/photo/formats.hpp"
#include "io/photo/libjpeg.hpp"

namespace velours::photo {
namespace {

constexpr int exif_marker = JPEG_APP0 + 1;
constexpr int max_scans = 500;

// Cameras pad their files, and libjpeg warns of "extraneous bytes". But damage often shows in no other way: the
// decoder loses step, fills the picture too early, and has real data left over. Padding is short, or one byte repeated.
bool skipped_only_padding(const jpeg_decompress_struct& codec) {
  constexpr std::ptrdiff_t max_stray_bytes = 32;
  if (codec.input_scan_number == 0) return true;  // still among the headers
  const JOCTET* end = codec.src->next_input_byte;
  const std::ptrdiff_t skipped =
      std::min<std::ptrdiff_t>(codec.err->msg_parm.i[0], end - static_cast<const JOCTET*>(codec.client_data));
  return skipped - std::count(end - skipped, end, end[-1]) < max_stray_bytes;
}

bool is_harmless(j_common_ptr codec) {
  switch (codec->err->msg_code) {
    case JWRN_EXTRANEOUS_DATA:
      return skipped_only_padding(*reinterpret_cast<j_decompress_ptr>(codec));
    case JWRN_ADOBE_XFORM:
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL:  // some phones leave fields at zero that only a progressive JPEG uses
      return true;
    default:
      return false;
  }
}

// Whether zero bits can spell a flat picture. They do where the tables were fitted to one; otherwise they spell blocks
// with the same value at every frequency, which no camera sees.
bool zeros_can_be_picture(jpeg_decompress_struct& codec) {
  constexpr int end_of_block = 0;
  if (codec.arith_code || jpeg_has_multiple_scans(&codec)) return true;
  const JHUFF_TBL* table = codec.ac_huff_tbl_ptrs[codec.cur_comp_info[0]->ac_tbl_no];
  return table == nullptr || table->huffval[0] == end_of_block;
}

// A lost disk block reads as zeros, which libjpeg may decode without a warning. Zeros before a marker are padding.
bool has_hole(std::string_view scan) {
  static constexpr std::array<char, 128> zeros{};
  while (const void* hole = memmem(scan.data(), scan.size(), zeros.data(), zeros.size())) {
    const std::size_t end = scan.find_first_not_of('\0', static_cast<const char*>(hole) - scan.data());
    if (end >= scan.size() - 1) return false;
    if (scan[end] != '\xFF' || scan[end + 1] == '\0') return true;
    scan.remove_prefix(end);
  }
  return false;
}

PhotoError failure(int message_code) {
  switch (message_code) {
    case JWRN_JPEG_EOF:
      return cut_short("JPEG");
    case JERR_BAD_PRECISION:
      return PhotoError{"the JPEG does not have 8 bits per channel; save it as an ordinary JPEG"};
    case JERR_SOF_UNSUPPORTED:
    case JERR_CONVERSION_NOTIMPL:
      return PhotoError{"the JPEG is damaged or of a rare kind; save it as an ordinary JPEG"};
    default:
      return damaged("JPEG");
  }
}

std::string_view exif_block(const jpeg_decompress_struct& codec) {
  for (const auto* marker = codec.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (block.starts_with(exif_prefix)) return block;
  }
  return {};
}

// JPEG files hold their inks inverted: 255 is none.
void inks_to_rgb(const std::vector<std::uint8_t>& inks, std::uint8_t* rgb) {
  for (std::size_t pixel = 0; pixel < inks.size(); pixel += 4) {
    for (std::size_t ink = 0; ink < 3; ++ink) {
      *rgb++ = static_cast<std::uint8_t>((inks[pixel + ink] * inks[pixel + 3] + 127) / 255);
    }
  }
}

class JpegReader {
 public:
  explicit JpegReader(std::string_view bytes) : bytes_(bytes) {
    codec_.err = &errors_;
    codec_.client_data = const_cast<char*>(bytes.data());
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&codec_); }

  StoredHeader read_header() {
    const bool has_header = errors_.attempt([&] {
      jpeg_create_decompress(&codec_);
      jpeg_mem_src(&codec_, reinterpret_cast<const unsigned char*>(bytes_.data()), bytes_.size());
      jpeg_save_markers(&codec_, exif_marker, 0xFFFF);
      jpeg_read_header(&codec_, TRUE);
    });
    if (!has_header && errors_.msg_code != JERR_IMAGE_TOO_BIG) throw failure(errors_.msg_code);
    const Size size = checked_size("JPEG", codec_.image_width, codec_.image_height);
    if (!has_header) throw damaged("JPEG");
    return {size, read_exif(exif_block(codec_)), codec_bytes()};
  }

  void read_pixels(std::uint8_t* pixels) {
    const std::size_t width = codec_.image_width;
    const bool has_inks = codec_.out_color_space == JCS_CMYK;
    if (!has_inks) codec_.out_color_space = JCS_RGB;
    std::vector<std::uint8_t> inks(has_inks ? 4 * width : 0);
    const char* scan_start = position();
    bool zeros_are_damage = false;
    jpeg_progress_mgr progress{};
    progress.progress_monitor = limit_scans;
    codec_.progress = &progress;
    const bool complete = errors_.attempt([&] {
      jpeg_start_decompress(&codec_);
      zeros_are_damage = !zeros_can_be_picture(codec_);
      while (codec_.output_scanline < codec_.output_height) {
        std::uint8_t* rgb = pixels + codec_.output_scanline * width * Image::channels;
        JSAMPROW row = has_inks ? inks.data() : rgb;
        jpeg_read_scanlines(&codec_, &row, 1);
        if (has_inks) inks_to_rgb(inks, rgb);
      }
      jpeg_finish_decompress(&codec_);  // finds data that is left over
    });
    codec_.progress = nullptr;
    if (codec_.input_scan_number > max_scans) {
      throw PhotoError(fmt::format("the JPEG has more than the limit of {} scans", max_scans));
    }
    if (!complete) throw failure(errors_.msg_code);
    if (zeros_are_damage && has_hole({scan_start, position()})) throw damaged("JPEG");
  }

 private:
  // A scan of a few bytes can cost a pass over the whole picture.
  static void limit_scans(j_common_ptr codec) {
    if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number > max_scans) codec->err->error_exit(codec);
  }

  [[nodiscard]] const char* position() const { return reinterpret_cast<const char*>(codec_.src->next_input_byte); }

  std::int64_t codec_bytes() {
    constexpr std::int64_t buffered_rows = 64;
    const std::int64_t saved_markers = position() - bytes_.data();
    std::int64_t bytes = saved_markers + buffered_rows * codec_.image_width * codec_.num_components;
    if (!jpeg_has_multiple_scans(&codec_)) return bytes;
    // Every coefficient is kept until the last scan.
    for (const jpeg_component_info& part : std::span(codec_.comp_info, codec_.num_components)) {
      bytes += std::int64_t{sizeof(JBLOCK)} * (part.width_in_blocks + part.h_samp_factor) *
               (part.height_in_blocks + part.v_samp_factor);
    }
    return bytes;
  }

  std::string_view bytes_;
  JpegErrors errors_{is_harmless};
  jpeg_decompress_struct codec_{};
};

}  // namespace

StoredHeader jpeg_header(std::string_view bytes) { return JpegReader(bytes).read_header(); }

StoredImage decode_jpeg(std::string_view bytes) {
  JpegReader reader(bytes);
  const StoredHeader header = reader.read_header();
  return {Image::make(header.size, [&](std::uint8_t* pixels) { reader.read_pixels(pixels); }), header.exif.orientation};
}

}  // namespace velours::photo
