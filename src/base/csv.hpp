// Cells for CSV files that people open in a spreadsheet.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <string>

#include "base/text.hpp"

namespace velours {

/// A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first.
inline std::string text_cell(std::string_view text) {
  const bool is_formula = trimmed(text).find_first_of("=+-@") == 0;
  const bool needs_quotes = text.find_first_of(",;\"\t\r\n") != std::string_view::npos;
  std::string cell = is_formula ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return needs_quotes ? '"' + cell + '"' : cell;
}

template <class Number>
std::string number_cell(std::optional<Number> number) {
  return number && !std::isnan(*number) ? fmt::format("{}", *number) : "";
}

}  // namespace velours
