#pragma once

#include <fmt/format.h>
#include <pugixml.hpp>

#include "base/text.hpp"
#include "velours/error.hpp"

namespace velours::labels {

inline double number_in(std::string_view text, std::string_view what) {
  if (trimmed(text).empty()) throw Error(fmt::format("it has no {}", what));
  const std::optional<double> number = parse_number(trimmed(text));
  if (!number) throw Error(fmt::format("its {} is {}, not a number", what, in_quotes(text)));
  return *number;
}

inline double number_or_0_in(std::string_view text, std::string_view what) {
  return trimmed(text).empty() ? 0 : number_in(text, what);
}

}  // namespace velours::labels
