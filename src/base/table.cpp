#include "base/table.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace velours {

std::vector<TableRow> read_table(std::string_view text, char separator) {
  std::vector<TableRow> rows;
  int line = 1;
  TableRow row{line, {}};
  std::string cell;
  bool is_blank = true;
  const auto end_cell = [&] {
    row.cells.emplace_back(trimmed(cell));
    cell.clear();
    is_blank = true;
  };
  const auto end_row = [&] {
    end_cell();
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
    row = {line, {}};
  };

  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\n') ++line;
    if (row.has_open_quote && text.substr(at, 2) == "\"\"") {
      cell += text[++at];
    } else if (letter == '"' && (row.has_open_quote || is_blank)) {
      row.has_open_quote = !row.has_open_quote;
      is_blank = false;
    } else if (!row.has_open_quote && letter == separator) {
      end_cell();
    } else if (!row.has_open_quote && letter == '\n') {
      end_row();
    } else {
      cell += letter;
      is_blank &= letter == ' ';
    }
  }
  end_row();
  return rows;
}

}  // namespace velours
