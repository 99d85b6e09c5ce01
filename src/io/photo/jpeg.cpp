#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "io/photo/formats.hpp"
#include "io/photo/jpeg_scan_end.hpp"
#include "io/photo/libjpeg.hpp"

namespace velours::photo {
namespace {

constexpr int exif_marker = JPEG_APP0 + 1;
constexpr int max_scans = 500;
constexpr std::string_view end_marker = "\xFF\xD9";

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

PhotoError failure_for(int message_code) {
  switch (message_code) {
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

/// Where the first marker that ends a scan starts, or the size of `bytes`.
std::size_t find_marker(std::string_view bytes, std::size_t from) {
  while ((from = bytes.find('\xFF', from)) != std::string_view::npos) {
    const std::size_t code = bytes.find_first_not_of('\xFF', from);
    if (code == std::string_view::npos) break;
    const int marker = static_cast<std::uint8_t>(bytes[code]);
    if (marker != 0 && (marker < JPEG_RST0 || marker >= JPEG_RST0 + 8)) return from;
    from = code;
  }
  return bytes.size();
}

bool has_had_all_scans(const jpeg_decompress_struct& codec) {
  for (int component = 0; component < codec.num_components; ++component) {
    if (codec.comp_info[component].quant_table == nullptr) return false;
    const auto lacks_bits = [](int missing) { return missing != 0; };
    if (codec.coef_bits != nullptr && std::ranges::any_of(codec.coef_bits[component], lacks_bits)) return false;
  }
  return true;
}

class JpegReader {
 public:
  explicit JpegReader(std::string_view bytes) : bytes_(bytes) {
    codec_.err = &errors_;
    codec_.client_data = this;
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
    if (!has_header && errors_.msg_code != JERR_IMAGE_TOO_BIG) throw failure();
    const Size size = checked_size("JPEG", codec_.image_width, codec_.image_height);
    if (!has_header || ran_out_) throw failure();
    return {size, read_exif(exif_block(codec_)), codec_bytes()};
  }

  void read_pixels(std::uint8_t* pixels) {
    const std::size_t width = codec_.image_width;
    const bool has_inks = codec_.out_color_space == JCS_CMYK;
    if (!has_inks) codec_.out_color_space = JCS_RGB;
    std::vector<std::uint8_t> inks(has_inks ? 4 * width : 0);
    const std::size_t scan_start = position();
    jpeg_progress_mgr progress{};
    progress.progress_monitor = limit_scans;
    codec_.progress = &progress;
    const bool complete = errors_.attempt([&] {
      jpeg_start_decompress(&codec_);
      while (codec_.output_scanline < codec_.output_height) {
        std::uint8_t* rgb = pixels + codec_.output_scanline * width * Image::channels;
        JSAMPROW row = has_inks ? inks.data() : rgb;
        jpeg_read_scanlines(&codec_, &row, 1);
        if (has_inks) inks_to_rgb(inks, rgb);
      }
    });
    codec_.progress = nullptr;
    if (codec_.input_scan_number > max_scans) {
      throw PhotoError(fmt::format("the JPEG has more than the limit of {} scans", max_scans));
    }
    if (!complete) throw failure();
    if (jpeg_has_multiple_scans(&codec_)) {
      expect_all_scans(pixels);
    } else {
      expect_whole_scan(scan_start);
    }
  }

 private:
  static bool is_harmless(j_common_ptr codec) {
    auto& self = *static_cast<JpegReader*>(codec->client_data);
    switch (codec->err->msg_code) {
      case JWRN_JPEG_EOF:  // libjpeg makes up an end marker, and warns again if a block lacks data
        self.ran_out_ = true;
        return self.codec_.input_scan_number > 0 && !self.codec_.arith_code;
      case JWRN_EXTRANEOUS_DATA:
        return self.allows_skipping(codec->err->msg_parm.i[0]);
      case JWRN_ADOBE_XFORM:
      case JWRN_JFIF_MAJOR:
      case JWRN_NOT_SEQUENTIAL:  // some phones leave fields at zero that only a progressive JPEG uses
        return true;
      default:
        return false;
    }
  }

  // Cameras pad their files, and libjpeg warns of "extraneous bytes". But damage often shows in no other way: the
  // decoder loses step, fills the picture too early, and has real data left over. Padding is short, or one byte
  // repeated.
  bool allows_skipping(std::size_t count) {
    if (codec_.input_scan_number == 0) return true;  // still among the headers
    const std::string_view read = bytes_.substr(0, ran_out_ ? bytes_.size() : position());
    const bool is_at_end = ran_out_ || bytes_.substr(read.size()).starts_with(end_marker);
    if (is_at_end) with_left_over_ = read;
    // Damage in a last scan that only adds each value's lowest bit could not be seen in the picture.
    if (is_at_end && codec_.progressive_mode && codec_.Ah != 0) return true;
    const std::string_view skipped = read.substr(read.size() - std::min(count, read.size()));
    return skipped.size() - std::ranges::count(skipped, read.back()) < max_stray_bytes;
  }

  void expect_all_scans(std::uint8_t* pixels) {
    if (!has_had_all_scans(codec_)) throw cut_short("JPEG");
    const bool is_padded = without_last_run(with_left_over_).size() + 2 < with_left_over_.size();
    if (!is_padded) return;
    // Padding may have stood in for picture. Its first byte stays, as the picture's last one may equal it.
    jpeg_abort_decompress(&codec_);
    JpegReader unpadded(with_left_over_.substr(0, without_last_run(with_left_over_).size() + 1));
    unpadded.read_header();
    unpadded.read_pixels(pixels);
  }

  void expect_whole_scan(std::size_t start) {
    // libjpeg reads a few bytes ahead, and so may have passed the marker.
    const std::size_t read = ran_out_ ? bytes_.size() : position();
    const std::size_t end = find_marker(bytes_, codec_.unread_marker != 0 ? start : read);
    const std::string_view scan = bytes_.substr(start, end - start);
    if (!zeros_can_be_picture(codec_) && has_hole(bytes_.substr(start, std::min(read, end) - start)))
      throw damaged("JPEG");
    const std::size_t end_marker_at = bytes_.find(end_marker, end);
    const bool has_end_marker = end_marker_at != std::string_view::npos;
    expect_no_more_frames(start, end);
    const bool is_tidy = end_marker_at < read + max_stray_bytes && without_last_run(scan).size() + 2 >= scan.size();
    if (is_tidy) return;
    if (codec_.arith_code) {
      if (!errors_.attempt([&] { jpeg_finish_decompress(&codec_); })) throw failure();
      return;
    }
    const ScanEnd found = examine_scan_end(codec_, scan, has_end_marker);
    if (found != ScanEnd::whole) throw found == ScanEnd::cut_short ? cut_short("JPEG") : damaged("JPEG");
  }

  /// A phone may append a second picture, and an MPO file, which says so, any number.
  void expect_no_more_frames(std::size_t scan_start, std::size_t picture_end) const {
    constexpr std::size_t through_the_size = 9;
    const std::size_t own_header = bytes_.rfind("\xFF\xC0", scan_start);
    if (own_header == std::string_view::npos) return;
    const std::string_view frame_header = bytes_.substr(own_header, through_the_size);
    const std::size_t second = bytes_.find(frame_header, picture_end);
    if (second == std::string_view::npos || bytes_.find(frame_header, second + 1) == std::string_view::npos) return;
    if (bytes_.substr(0, scan_start).find(std::string_view("MPF\0", 4)) != std::string_view::npos) return;
    throw PhotoError(
        "it is an MJPEG recording, not a photo; make it a video with: ffmpeg -f mjpeg -framerate FRAME_RATE "
        "-i FILE -c copy NEW.mp4");
  }

  [[nodiscard]] PhotoError failure() const { return ran_out_ ? cut_short("JPEG") : failure_for(errors_.msg_code); }

  // A scan of a few bytes can cost a pass over the whole picture.
  static void limit_scans(j_common_ptr codec) {
    if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number > max_scans) codec->err->error_exit(codec);
  }

  /// Only until the bytes have run out.
  [[nodiscard]] std::size_t position() const { return bytes_.size() - codec_.src->bytes_in_buffer; }

  std::int64_t codec_bytes() {
    constexpr std::int64_t buffered_rows = 64;
    const auto saved_markers = static_cast<std::int64_t>(position());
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
  bool ran_out_ = false;
  std::string_view with_left_over_;  // the bytes up to the end marker, if some were left over there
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
