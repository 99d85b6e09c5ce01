#include "quality/time/lots_file.hpp"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>
#include <iconv.h>

#include <map>

#include "base/files.hpp"
#include "base/names.hpp"
#include "base/table.hpp"
#include "base/text.hpp"
#include "quality/time/zone.hpp"
#include "velours/error.hpp"

namespace velours::timing {
namespace {

[[noreturn]] void refuse(int line, const std::string& reason) { throw Error(fmt::format("line {}: {}", line, reason)); }

struct Entry {
  int line = 0;
  std::string id;
  WrittenTime start;
  WrittenTime end;
  Fields fields;
};

WrittenTime read_cell(const TableRow& row, std::size_t column, std::string_view what) {
  if (row[column].empty()) refuse(row.line, fmt::format("the {} is missing", what));
  const std::optional<WrittenTime> written = WrittenTime::read(row[column]);
  if (!written)
    refuse(row.line,
           fmt::format("the {} {} is not a date and time, such as 2026-03-29 06:00", what, in_quotes(row[column])));
  return *written;
}

WrittenTime read_edge(const TableRow& row, EdgeColumns columns, std::string_view what) {
  WrittenTime written = read_cell(row, columns.time, what);
  // A spreadsheet may give a mere time of day the date that it counts from.
  if (written.day_first.value_or(written.month_first.value_or(absl::CivilDay(1970))).year() <= 1904)
    written.day_first = written.month_first = std::nullopt;
  if (!written.has_date() && columns.date) {
    const WrittenTime date = read_cell(row, *columns.date, "date");
    written.day_first = date.day_first;
    written.month_first = date.month_first;
  }
  return written;
}

std::string decoded(std::string bytes, const std::string& encoding) {
  if (encoding.empty()) {
    try {
      return std::string(as_text(bytes));
    } catch (const Error& error) {
      throw Error(fmt::format("{}, or name its encoding, as in `lots_encoding: windows-1252`", error.what()));
    }
  }
  // After a slash, iconv would take options that drop what it cannot read.
  iconv_t converter = iconv_open("UTF-8", encoding.substr(0, encoding.find('/')).c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw Error(fmt::format("unknown lots_encoding {}; use a name such as windows-1252", in_quotes(encoding)));
  const absl::Cleanup close = [&] { iconv_close(converter); };
  constexpr std::size_t most_per_byte = 4;
  std::string text(most_per_byte * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  text.resize(text.size() - room);
  if (unread > 0)
    refuse(static_cast<int>(std::ranges::count(text, '\n')) + 1,
           "this is not " + encoding + " text; check `lots_encoding`");
  return std::string(as_text(text));
}

std::size_t filled_cells(const TableRow& row) { return row.cells.size() - std::ranges::count(row.cells, ""); }

[[noreturn]] void refuse_header(const TableRow& likeliest) {
  if (likeliest.cells.empty()) throw Error("it is empty");
  Names headings;
  for (const std::string& cell : likeliest.cells) {
    if (!cell.empty()) headings.push_back(in_quotes(cell));
  }
  throw Error(
      fmt::format("it has no header line with the columns id, start and end; line {} has {}. Name yours, as in "
                  "`lots_columns: {{id: Order, start: Opened, end: Closed}}`",
                  likeliest.line, listed(headings)));
}

/// Where the start has a column for its date and one for its time, the end's other half may have an unknown heading.
void expect_whole_end(const TableRow& header, const TableRow& row, const LotsColumns& columns) {
  const auto& [id, start, end] = columns;
  if (start.date.value_or(start.time) == start.time || end.date.value_or(end.time) != end.time) return;
  const bool lacks_time = end.date.has_value();
  const std::size_t beside = lacks_time ? end.time + 1 : end.time - 1;
  if (beside >= row.cells.size() || beside == id || beside == start.time || beside == start.date) return;
  const auto own = WrittenTime::read(row[end.time]);
  const auto other = WrittenTime::read(row[beside]);
  if (!own || !other || own->has_date() != lacks_time || other->has_date() == lacks_time) return;
  if (lacks_time && own->seconds.value_or(0) > 0) return;
  refuse(header.line,
         fmt::format(
             "the column {} may be the {} of the end; if so, name it as `{}` in `lots_columns`, and if not, move it",
             in_quotes(header[beside]), lacks_time ? "time" : "date", lacks_time ? "end" : "end_date"));
}

Fields other_cells(const TableRow& header, const TableRow& row, const LotsColumns& columns) {
  const auto& [id, start, end] = columns;
  Fields fields;
  for (std::size_t i = 0; i < header.cells.size(); ++i) {
    const bool is_taken = i == id || i == start.time || i == start.date || i == end.time || i == end.date;
    if (!is_taken && !header[i].empty() && !row[i].empty()) fields.emplace(header[i], row[i]);
  }
  return fields;
}

std::vector<Entry> read_entries(std::string_view text, const LotsHeadings& named) {
  TableRow likeliest_header;
  for (const char separator : {',', ';', '\t', '|'}) {
    const std::vector<TableRow> rows = read_table(text, separator);
    const auto header =
        std::ranges::find_if(rows, [&](const TableRow& row) { return columns_of(row, named).has_value(); });
    if (header == rows.end()) {
      const auto fullest = std::ranges::max_element(rows, {}, filled_cells);
      if (fullest != rows.end() && filled_cells(*fullest) > filled_cells(likeliest_header)) likeliest_header = *fullest;
      continue;
    }
    const LotsColumns columns = columns_of(*header, named).value();
    std::vector<Entry> entries;
    for (const TableRow& row : std::span(header + 1, rows.end())) {
      if (row.has_open_quote) refuse(row.line, "a quotation mark is never closed");
      if (row.cells == header->cells) continue;  // of a second file, or a second page
      if (row[columns.id].empty()) refuse(row.line, "the id is missing");
      expect_whole_end(*header, row, columns);
      entries.push_back({row.line, std::string(row[columns.id]), read_edge(row, columns.start, "start"),
                         read_edge(row, columns.end, "end"), other_cells(*header, row, columns)});
    }
    if (entries.empty()) throw Error("it lists no lot");
    return entries;
  }
  refuse_header(likeliest_header);
}

/// One date such as 29/03/2026 tells how to read them all.
DateOrder order_of(const std::vector<Entry>& entries) {
  int doubtful_line = 0;
  for (const Entry& entry : entries) {
    for (const WrittenTime& written : {entry.start, entry.end}) {
      if (written.day_first == written.month_first) continue;
      if (!written.month_first) return DateOrder::day_first;
      if (!written.day_first) return DateOrder::month_first;
      if (doubtful_line == 0) doubtful_line = entry.line;
    }
  }
  if (doubtful_line == 0) return DateOrder::day_first;
  refuse(doubtful_line,
         "no date tells whether the day or the month comes first; set `date_order`, or write 2026-03-29");
}

Period period_of(const Entry& entry, absl::TimeZone zone, DateOrder order) {
  const auto day = [&](const WrittenTime& written) {
    const auto& chosen = order == DateOrder::day_first ? written.day_first : written.month_first;
    if (!written.has_date()) refuse(entry.line, "the start has no date");
    if (!chosen)
      refuse(entry.line,
             fmt::format("the {} should come first in every date", order == DateOrder::day_first ? "day" : "month"));
    return *chosen;
  };
  const auto moment = [&](const WallTime& wall) {
    const absl::TimeZone::TimeInfo info = wall.in(zone);
    if (info.kind == absl::TimeZone::TimeInfo::UNIQUE ||
        (info.kind == absl::TimeZone::TimeInfo::SKIPPED && info.pre == info.trans)) {
      return info.pre;
    }
    const std::string shown = absl::FormatCivilTime(absl::CivilMinute(wall.civil));
    if (info.kind == absl::TimeZone::TimeInfo::SKIPPED)
      refuse(entry.line, fmt::format("the clocks of {} skipped {}", name_of(zone), shown));
    refuse(entry.line, fmt::format("the clocks of {} showed {} twice; add {} for the first time, or {} for the second",
                                   name_of(zone), shown, absl::FormatTime("%Ez", info.pre, zone),
                                   absl::FormatTime("%Ez", info.post, zone)));
  };
  const bool passes_midnight = entry.end.seconds.value_or(0) <= entry.start.seconds.value_or(0);
  const absl::CivilDay last_day = entry.end.has_date() ? day(entry.end) : day(entry.start) + (passes_midnight ? 1 : 0);
  Period lot{entry.id, moment(entry.start.on(day(entry.start))), moment(entry.end.on(last_day))};
  if (lot.end <= lot.start) refuse(entry.line, "the lot " + in_quotes(entry.id) + " does not end after its start");
  if (!entry.fields.empty()) lot.fields = std::make_shared<const Fields>(entry.fields);
  return lot;
}

}  // namespace

std::vector<Period> read_lots(std::string_view bytes, absl::TimeZone zone, const LotsFormat& format) {
  const std::vector<Entry> entries =
      read_entries(with_unix_line_ends(decoded(std::string(bytes), format.encoding)), format.headings);
  // A spreadsheet may leave out midnight. If it is all that there is, the end may as well mean the whole of that day.
  if (std::ranges::none_of(entries, [](const Entry& entry) { return entry.start.seconds > 0 || entry.end.seconds; })) {
    refuse(entries.front().line,
           "the dates have no time of day, so it is not clear when a lot ends; add one, such as 00:00");
  }
  const DateOrder order = format.date_order ? *format.date_order : order_of(entries);

  std::vector<Period> lots;
  std::map<std::string, int> lines;
  for (const Entry& entry : entries) {
    if (const auto [first, is_new] = lines.try_emplace(entry.id, entry.line); !is_new) {
      refuse(entry.line,
             fmt::format("the lot {} is also on line {}; give each its own id", in_quotes(entry.id), first->second));
    }
    lots.push_back(period_of(entry, zone, order));
  }
  std::ranges::stable_sort(lots, {}, &Period::start);
  const auto overlap =
      std::ranges::adjacent_find(lots, [](const Period& a, const Period& b) { return b.start < a.end; });
  if (overlap != lots.end()) {
    refuse(lines.at(overlap[1].name),
           fmt::format("the lot {} starts before {} ends", in_quotes(overlap[1].name), in_quotes(overlap->name)));
  }
  return lots;
}

}  // namespace velours::timing
