#include "io/photo/jpeg_scan_end.hpp"

#include <endian.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace velours::photo {
namespace {

constexpr int longest_code = 16;

struct Code {
  std::uint8_t length = 0;  ///< 0 if no code starts so.
  std::uint8_t symbol = 0;
};

/// The code that each pattern of 16 bits starts with.
using CodeTable = std::vector<Code>;

/// libjpeg has checked that the codes fit.
CodeTable table_of(const JHUFF_TBL& huffman) {
  CodeTable table;
  const UINT8* symbol = huffman.huffval;
  for (std::uint8_t length = 1; length <= longest_code; ++length) {
    for (int i = 0; i < huffman.bits[length]; ++i)
      table.insert(table.end(), 1U << (longest_code - length), {length, *symbol++});
  }
  table.resize(1U << longest_code);
  return table;
}

/// The bytes between two restart markers, with each FF 00 as FF.
std::string restart_interval(std::string_view scan, std::size_t index) {
  std::string data;
  for (std::size_t mark = 0; (mark = scan.find('\xFF')) != std::string_view::npos;) {
    data += scan.substr(0, mark);
    const std::size_t code = scan.find_first_not_of('\xFF', mark);
    if (code == std::string_view::npos) return data;
    data += '\xFF';
    if (scan[code] != '\0') {
      if (index-- == 0) return data.substr(0, data.size() - 1);
      data.clear();
    }
    scan.remove_prefix(code + 1);
  }
  return data += scan;
}

/// Steps over minimum coded units (MCUs) without decoding them.
class Walker {
 public:
  Walker(const jpeg_decompress_struct& codec, std::string_view data) : data_(data) {
    const auto table = [&](const JHUFF_TBL* huffman) {
      if (!tables_.contains(huffman)) tables_[huffman] = table_of(*huffman);
      return &tables_[huffman];
    };
    for (const int component : std::span(codec.MCU_membership, codec.blocks_in_MCU)) {
      const jpeg_component_info& info = *codec.cur_comp_info[component];
      blocks_.push_back({table(codec.dc_huff_tbl_ptrs[info.dc_tbl_no]), table(codec.ac_huff_tbl_ptrs[info.ac_tbl_no])});
    }
  }

  /// False if the next bits are not one.
  bool skip_mcu() {
    return std::ranges::all_of(blocks_, [&](const Block& block) { return skip_block(block); }) &&
           bytes_begun() <= data_.size();
  }

  [[nodiscard]] std::size_t bytes_begun() const { return (bit_ + 7) / 8; }

  /// An encoder fills its last byte with ones.
  [[nodiscard]] bool is_at_filling() const {
    const unsigned filling = (1U << (8 * bytes_begun() - bit_)) - 1;
    return (static_cast<std::uint8_t>(data_[bytes_begun() - 1]) & filling) == filling;
  }

 private:
  struct Block {
    const CodeTable* dc;
    const CodeTable* ac;
  };

  /// Its symbol's low four bits count the bits of the value that follows.
  Code take(const CodeTable& table) {
    std::uint32_t word = 0;
    data_.copy(reinterpret_cast<char*>(&word), sizeof word, std::min(bit_ / 8, data_.size()));
    const Code code = table[be32toh(word) << (bit_ % 8) >> longest_code];
    bit_ += code.length + code.symbol % 16;
    return code;
  }

  bool skip_block(const Block& block) {
    constexpr int sixteen_zeros = 0xF0;
    if (take(*block.dc).length == 0) return false;
    for (int coefficient = 1; coefficient < DCTSIZE2; ++coefficient) {
      const auto [length, symbol] = take(*block.ac);
      if (length == 0) return false;
      const bool has_value = symbol % 16 != 0;
      if (!has_value && symbol != sixteen_zeros) return true;
      coefficient += symbol / 16;
      if (has_value && coefficient >= DCTSIZE2) return false;
    }
    return true;
  }

  std::string_view data_;
  std::map<const JHUFF_TBL*, CodeTable> tables_;
  std::vector<Block> blocks_;
  std::size_t bit_ = 0;
};

}  // namespace

ScanEnd examine_scan_end(const jpeg_decompress_struct& codec, std::string_view scan, bool has_end_marker) {
  const std::size_t mcus = std::size_t{codec.MCUs_per_row} * codec.MCU_rows_in_scan;
  const std::size_t per_interval = codec.restart_interval == 0 ? mcus : codec.restart_interval;
  const std::string data = restart_interval(scan, (mcus - 1) / per_interval);
  const ScanEnd unsound = has_end_marker ? ScanEnd::damaged : ScanEnd::cut_short;
  Walker walker(codec, data);
  for (std::size_t i = 0; i <= (mcus - 1) % per_interval; ++i) {
    if (!walker.skip_mcu()) return unsound;
  }

  const std::size_t picture_end = walker.bytes_begun();
  if (picture_end == data.size()) return ScanEnd::whole;
  // The picture's last byte may equal the padding by chance. Any more of them are padding that stood in for picture.
  const std::size_t padding_start = without_last_run(data).size();
  if (padding_start + 1 < picture_end) return ScanEnd::cut_short;
  if (picture_end > 1 && without_last_run(std::string_view(data).substr(picture_end - 2, 3)).empty()) return unsound;
  if (has_end_marker && padding_start < picture_end + max_stray_bytes) return ScanEnd::whole;
  if (!walker.is_at_filling()) return unsound;
  if (padding_start <= picture_end) return ScanEnd::whole;

  // After damage the decoder fills the picture too early, and what is left over is whole MCUs. A maker's bytes are not.
  const bool is_padded = padding_start + 1 < data.size();
  while (walker.skip_mcu()) {
    const bool is_at_end =
        walker.bytes_begun() == padding_start + 1 || (is_padded && walker.bytes_begun() == padding_start);
    if (is_at_end && walker.is_at_filling()) return unsound;
  }
  // Where a file was cut, a camera's buffer may still hold the blocks of an earlier frame.
  constexpr std::size_t most_by_chance = 4096;
  const bool is_picture =
      walker.bytes_begun() > picture_end + most_by_chance || (!has_end_marker && walker.bytes_begun() >= padding_start);
  return is_picture ? unsound : ScanEnd::whole;
}

}  // namespace velours::photo
