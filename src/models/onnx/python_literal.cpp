#include "models/onnx/python_literal.hpp"

#include <fmt/format.h>

#include <charconv>
#include <map>

namespace velours::model {
namespace {

std::string_view take(std::string_view& rest, std::size_t count) {
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(taken.size());
  return taken;
}

/// `rest` follows the backslash.
std::string take_escape(std::string_view& rest) {
  const std::string_view letter = take(rest, 1);
  if (letter == "'") return "'";
  if (letter == "x") return fmt::format("\\u00{}", take(rest, 2));
  if (letter != "U") return fmt::format("\\{}", letter);
  const std::string_view digits = take(rest, 8);
  unsigned code = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
  return fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (code >> 10U), 0xDC00 + (code & 0x3FFU));  // UTF-16's pair
}

/// `rest` follows the opening quote.
std::string take_text(std::string_view& rest, char quote) {
  std::string json = "\"";
  while (!rest.empty()) {
    const char next = take(rest, 1).front();
    if (next == quote) return json + '"';
    json += next == '\\' ? take_escape(rest) : next == '"' ? "\\\"" : std::string(1, next);
  }
  return json;
}

}  // namespace

std::string python_literal_as_json(std::string_view literal) {
  static const std::map<std::string_view, std::string_view> spellings{
      {"True", "true"}, {"False", "false"}, {"None", "null"}, {"(", "["}, {")", "]"}};
  std::string json;
  while (!literal.empty()) {
    const std::string_view word = take(literal, std::max<std::size_t>(literal.find_first_of("{}[]():, '\""), 1));
    if (word == "'" || word == "\"") {
      json += take_text(literal, word.front());
    } else if (literal.starts_with(':')) {
      json += fmt::format("\"{}\"", word);  // a number as a key
    } else {
      json += spellings.contains(word) ? spellings.at(word) : word;
    }
  }
  return json;
}

}  // namespace velours::model
