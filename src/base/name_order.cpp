#include "base/name_order.hpp"

#include <algorithm>

#include "base/frame_name.hpp"
#include "base/text.hpp"

namespace velours {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_in_word(char letter) {
  return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

/// Takes a number off the start of `text`, and gives it without its leading zeros.
std::string_view take_number(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

std::string_view word_at(std::string_view text, std::size_t start) {
  text.remove_prefix(start);
  return {text.begin(), std::ranges::find_if_not(text, is_in_word)};
}

/// With each number as one `#`.
std::string shape_of(std::string_view word) {
  std::string shape;
  for (const char letter : word) {
    if (!is_digit(letter) || !shape.ends_with('#')) shape += is_digit(letter) ? '#' : letter;
  }
  return shape;
}

}  // namespace

bool comes_before(const std::string& a, const std::string& b) {
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    if (is_digit(left.front()) && is_digit(right.front())) {
      const std::string_view ours = take_number(left);
      const std::string_view theirs = take_number(right);
      if (ours != theirs) return std::pair(ours.size(), ours) < std::pair(theirs.size(), theirs);
    } else if (left.front() != right.front()) {
      return left < right;
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left != right ? left.empty() : a < b;
}

bool are_numbered(std::string_view a, std::string_view b) {
  std::size_t start = std::ranges::mismatch(a, b).in1 - a.begin();
  while (start > 0 && is_in_word(a[start - 1])) --start;
  const std::string_view ours = word_at(a, start);
  const std::string_view theirs = word_at(b, start);
  constexpr std::size_t shortest_hash = 6;
  return std::min(ours.size(), theirs.size()) < shortest_hash || shape_of(ours) == shape_of(theirs);
}

std::string_view folder_in(std::string_view name) {
  if (FrameName::of(name)) return name.substr(0, name.rfind(FrameName::mark));
  const std::size_t slash = name.rfind('/');
  return name.substr(0, slash == std::string_view::npos ? 0 : slash);
}

int likeness_of_folders(std::string_view a, std::string_view b) {
  const std::vector<std::string_view> ours = split(a, '/');
  const std::vector<std::string_view> theirs = split(b, '/');
  int shared = 0;
  for (std::size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) shared += ours[i] == theirs[i] ? 1 : 0;
  return shared;
}

}  // namespace velours
