#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace velours {

struct TableRow {
  int line = 0;
  std::vector<std::string> cells;  ///< Without white space at either end.
  bool has_open_quote = false;

  /// Empty past the row's end.
  [[nodiscard]] std::string_view operator[](std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
  }
};

/// The rows of CSV text with Unix line ends, less those that are empty.
std::vector<TableRow> read_table(std::string_view text, char separator);

}  // namespace velours
