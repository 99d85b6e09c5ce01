#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "velours/session.hpp"

namespace velours::cli {

/// With control characters replaced, so that a name cannot steer the terminal or forge a line.
std::string printable(std::string_view text);

/// One line on stderr. Without a level it is an error.
void complain(std::string_view message, std::optional<LogLevel> level = std::nullopt);

/// From here on, each such line is a JSON object.
void complain_in_json();
[[nodiscard]] bool complains_in_json();

/// Prints aligned columns. `alignment` has `<` or `>` for each.
void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

/// Prints `text` in indented lines that fit a terminal.
void print_wrapped(std::string_view text, std::size_t indent);

}  // namespace velours::cli
