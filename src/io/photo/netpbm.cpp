// PGM and PPM, with samples as bytes or as text.
#include <algorithm>
#include <charconv>

#include "io/photo/bit_depth.hpp"
#include "io/photo/formats.hpp"

namespace velours::photo {
namespace {

class NetpbmReader {
 public:
  /// The bytes start with P2, P3, P5 or P6.
  explicit NetpbmReader(std::string_view bytes)
      : channels_(bytes[1] == '2' || bytes[1] == '5' ? 1 : 3), is_text_(bytes[1] < '5'), unread_(bytes.substr(2)) {
    const std::int64_t width = take_number();
    size_ = checked_size(format(), width, take_number());
    white_ = take_number();
    if (white_ < 1 || white_ > DeepImage::full_range) throw damaged(format());
    if (!is_text_) take_end_of_header();
    if (std::ssize(unread_) < raster_bytes()) throw cut_short(format());
  }

  [[nodiscard]] StoredHeader header() const {
    return {.size = size_, .codec_bytes = DeepImage::bytes_for(size_, channels_)};
  }

  DeepImage read_samples() {
    DeepImage image(size_, channels_);
    image.format_white = static_cast<int>(white_);
    for (std::uint16_t& sample : image.samples()) {
      const std::int64_t value = is_text_ ? take_number() : take_bytes();
      if (value > white_) throw damaged(format());
      sample = static_cast<std::uint16_t>(value);
    }
    return image;
  }

 private:
  static constexpr std::string_view blanks = " \t\r\n\v\f";

  [[nodiscard]] std::string_view format() const { return channels_ == 1 ? "PGM" : "PPM"; }
  [[nodiscard]] int sample_bytes() const { return white_ > 255 ? 2 : 1; }
  /// As text, a sample takes at least a blank and a digit.
  [[nodiscard]] std::int64_t raster_bytes() const { return size_.area() * channels_ * (is_text_ ? 2 : sample_bytes()); }

  void skip_to(std::size_t position) {
    if (position == std::string_view::npos) throw cut_short(format());
    unread_.remove_prefix(position);
  }

  std::int64_t take_number() {
    skip_to(unread_.find_first_not_of(blanks));
    while (unread_.starts_with('#')) {
      skip_to(unread_.find_first_of("\r\n"));
      skip_to(unread_.find_first_not_of(blanks));
    }
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(unread_.begin(), unread_.end(), number);
    if (error != std::errc()) throw damaged(format());
    unread_ = {end, unread_.end()};
    return number;
  }

  /// It is one blank. Programs on Windows write CRLF, which the file's length tells from a first sample of 10.
  void take_end_of_header() {
    if (unread_.empty()) throw cut_short(format());
    if (blanks.find(unread_.front()) == std::string_view::npos) throw damaged(format());
    unread_.remove_prefix(unread_.starts_with("\r\n") && std::ssize(unread_) >= 2 + raster_bytes() ? 2 : 1);
  }

  /// The high byte comes first.
  int take_bytes() {
    int value = 0;
    for (const char byte : unread_.substr(0, sample_bytes())) value = value * 256 + static_cast<std::uint8_t>(byte);
    unread_.remove_prefix(sample_bytes());
    return value;
  }

  int channels_;
  bool is_text_;
  std::string_view unread_;
  Size size_;
  std::int64_t white_ = 0;
};

}  // namespace

StoredHeader netpbm_header(std::string_view bytes) { return NetpbmReader(bytes).header(); }

StoredImage decode_netpbm(std::string_view bytes, int bit_depth) {
  return {NetpbmReader(bytes).read_samples().to_8_bits(bit_depth)};
}

}  // namespace velours::photo
