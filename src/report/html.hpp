#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace velours::report {

/// Markup. Text gets into it only through `html`, which escapes it.
struct Html {
  std::string markup;

  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }

  /// Appends `more` if `room`, in bytes, allows, and takes it from there.
  bool append_within(const Html& more, std::size_t& room) {
    if (more.markup.size() > room) return false;
    room -= more.markup.size();
    markup += more.markup;
    return true;
  }
};

/// As valid UTF-8 that is safe in an element and in a quoted attribute.
std::string escaped(std::string_view text);

inline const std::string& escaped(const Html& html) { return html.markup; }

template <class Number>
  requires std::is_arithmetic_v<Number>
Number escaped(Number number) {
  return number;
}

/// Like fmt::format, but every argument that is not Html is escaped.
template <class... Arguments>
Html html(fmt::format_string<decltype(escaped(std::declval<const Arguments&>()))...> pattern,
          const Arguments&... arguments) {
  return {fmt::format(pattern, escaped(arguments)...)};
}

}  // namespace velours::report
