#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace velours::cli {

/// With control characters replaced, so that a name cannot steer the terminal or forge a line.
std::string printable(std::string_view text);

/// One line on stderr.
void complain(std::string_view message);

/// Prints aligned columns. `alignment` has `<` or `>` for each.
void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

/// Prints `text` in indented lines that fit a terminal.
void print_wrapped(std::string_view text, std::size_t indent);

}  // namespace velours::cli
