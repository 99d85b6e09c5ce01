// COCO's compressed RLE. From the fourth count on, each is stored as its difference from the count two before it.
// A number is two's complement, five bits to a character, lowest first.
#include <fmt/format.h>

#include <utility>

#include "velours/coco_mask.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

constexpr int digit_bits = 5;
constexpr int digit_mask = 0x1F;
constexpr int sign_flag = 0x10;
constexpr int more_flag = 0x20;
constexpr int max_digits = 7;  // Enough for any difference of two 32-bit counts.

std::int64_t base_of(std::span<const std::uint32_t> counts, std::size_t index) {
  return index >= 3 ? counts[index - 2] : 0;
}

char* write_number(std::int64_t number, char* out) {
  while (number < -sign_flag || number >= sign_flag) {
    *out++ = static_cast<char>('0' + more_flag + (number & digit_mask));
    number >>= digit_bits;
  }
  *out++ = static_cast<char>('0' + (number & digit_mask));
  return out;
}

std::int64_t read_number(std::string_view text, std::size_t& position) {
  std::int64_t number = 0;
  for (int shift = 0; shift < max_digits * digit_bits; shift += digit_bits) {
    if (position == text.size()) throw Error("the RLE string ends in the middle of a count");
    const int digit = static_cast<unsigned char>(text[position++]) - '0';
    if (digit < 0 || digit > more_flag + digit_mask) {
      throw Error(fmt::format("character {} of the RLE string is not one from '0' to 'o'", position));
    }
    number |= std::int64_t{digit & digit_mask} << shift;
    if ((digit & more_flag) != 0) continue;
    return (digit & sign_flag) != 0 ? number - (std::int64_t{1} << (shift + digit_bits)) : number;
  }
  throw Error(fmt::format("the count at character {} of the RLE string is too long", position));
}

}  // namespace

std::string to_coco_string(const Mask& mask) {
  const std::vector<std::uint32_t> counts = to_coco_counts(mask);
  std::string buffer(counts.size() * max_digits, '\0');
  char* end = buffer.data();
  for (std::size_t i = 0; i < counts.size(); ++i) end = write_number(counts[i] - base_of(counts, i), end);
  return {buffer.data(), end};
}

Mask from_coco_string(Size size, std::string_view text) {
  std::vector<std::uint32_t> counts;
  counts.reserve(text.size());
  for (std::size_t position = 0; position < text.size();) {
    const std::int64_t count = read_number(text, position) + base_of(counts, counts.size());
    if (!std::in_range<std::uint32_t>(count)) {
      throw Error(fmt::format("the count at character {} of the RLE string is out of range: {}", position, count));
    }
    counts.push_back(static_cast<std::uint32_t>(count));
  }
  return from_coco_counts(size, counts);
}

}  // namespace velours
