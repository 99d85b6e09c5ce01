#include "io/sources/list_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/names.hpp"
#include "base/table.hpp"
#include "base/text.hpp"
#include "io/remote/url.hpp"
#include "io/sources/names.hpp"

namespace velours::sources {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view separators = ",;\t|";
constexpr const char* one_column = "the list has several columns; give it a header that calls one of them path or url";
/// The most telling first.
const Names headers{"url",      "urls",      "uri",   "path",   "paths", "file",  "files",
                    "filename", "file_name", "photo", "photos", "image", "images"};

struct Column {
  char separator = ',';
  std::size_t index = 0;

  /// None unless the line is a header of several cells.
  static std::optional<Column> named_in(std::string_view line) {
    for (const char separator : separators) {
      const auto rows = read_table(lower_case(line), separator);
      if (rows.empty() || rows[0].cells.size() < 2) continue;
      for (const std::string& header : headers) {
        if (contains(rows[0].cells, header)) return Column{separator, index_of(rows[0].cells, header)};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string cell_in(std::string_view line) const {
    const auto rows = read_table(line, separator);
    if (rows.empty() || rows[0][0].starts_with('#')) return {};
    if (rows[0][index].empty()) throw Error("this row names no photo");
    return rows[0].cells[index];
  }
};

/// Without the quotes and the empty cells that a spreadsheet puts around it.
std::string_view only_cell(std::string_view line) {
  constexpr std::string_view padding = ",;\t| ";
  line.remove_prefix(std::min(line.find_first_not_of(padding), line.size()));
  line = line.substr(0, line.find_last_not_of(padding) + 1);
  const bool is_quoted =
      line.size() > 1 && (line.front() == '"' || line.front() == '\'') && line.find(line.front(), 1) == line.size() - 1;
  return is_quoted ? trimmed(line.substr(1, line.size() - 2)) : line;
}

bool is_media(std::string_view name) { return has_photo_extension(name) || has_video_extension(name); }

/// A name or a query may hold a comma too, but not right after an extension, nor before the scheme.
bool has_columns(std::string_view line) {
  if (line.find('\t') != std::string_view::npos || (!is_url(line) && line.find("://") != std::string_view::npos))
    return true;
  for (std::size_t end = 0; (end = line.find_first_of(separators)) != std::string_view::npos;
       line.remove_prefix(end + 1)) {
    if (is_media(trimmed(line.substr(0, end)))) return true;
  }
  return false;
}

/// A header such as "photos" may be a folder's name too. A title has spaces, or nothing of a path.
bool is_heading(const std::string& line, const fs::path& folder) {
  if (contains(headers, lower_case(line))) return true;
  std::error_code counts_as_absent;
  if (fs::exists(folder / line, counts_as_absent) || std::ranges::any_of(split(line, ' '), is_media)) return false;
  return line.substr(0, line.find(' ')).find('/') == std::string::npos;
}

/// Empty for a comment, or for a title or header above the first place.
fs::path place_in(std::string_view line, const fs::path& folder, bool is_first) {
  std::string name(line);
  std::error_code counts_as_absent;
  if (!fs::exists(folder / name, counts_as_absent)) std::ranges::replace(name, '\\', '/');  // as typed on Windows
  if (fs::is_regular_file(folder / name, counts_as_absent)) return folder / name;
  if (line.starts_with('#')) return {};
  if (has_columns(line)) throw Error(one_column);
  if (is_url(line)) {
    std::ignore = remote::Url::parse(line);
    return line;
  }
  if (is_first && is_heading(name, folder)) return {};
  if (fs::is_directory(folder / name, counts_as_absent)) return folder / name;
  if (line.find_first_of(separators) != std::string_view::npos) throw Error(one_column);
  throw Error("there is no " + in_quotes(name) + "; paths are relative to the list");
}

}  // namespace

std::vector<fs::path> read_list(std::string_view bytes, const fs::path& file) {
  std::vector<fs::path> places;
  std::optional<Column> column;
  int number = 0;
  try {
    const std::string text = with_unix_line_ends(as_text(bytes));
    for (const std::string_view whole_line : split(text, '\n')) {
      ++number;
      if (places.empty() && !column) {
        column = Column::named_in(whole_line);
        if (column) continue;
      }
      const std::string line = column ? column->cell_in(whole_line) : std::string(only_cell(whole_line));
      if (line.empty()) continue;
      if (fs::path place = place_in(line, fs::absolute(file).parent_path(), places.empty() && !column);
          !place.empty()) {
        places.push_back(std::move(place));
      }
    }
  } catch (const Error& error) {
    throw Error(fmt::format("{}:{} {}", file.string(), number > 0 ? fmt::format("{}:", number) : "", error.what()));
  }
  if (places.empty()) throw Error(file.string() + ": it names no photo; write one path or URL a line");
  return places;
}

}  // namespace velours::sources
