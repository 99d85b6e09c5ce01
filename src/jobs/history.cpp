#include "jobs/history.hpp"

#include <fmt/format.h>

#include "quality/statistics/figures.hpp"

namespace velours::job {
namespace {

constexpr const char* columns =
    "owner, kind, name, lot_id, start_time, end_time, fields, day, first_photo, last_photo, folder, report, "
    "is_pending, number";

HistoryEntry entry_in(const Database::Query& row) {
  const auto photos = row.time(8) ? std::optional(TimeSpan{*row.time(8), row.time(9).value()}) : std::nullopt;
  return {row.text(0),
          row.text(1),
          row.text(2),
          {row.text(3), row.time(4), row.time(5), Json::parse(row.text(6))},
          row.text(7),
          photos,
          {},
          row.text(10),
          row.text(11),
          row.integer(12) != 0,
          row.integer(13)};
}

template <class T>
std::vector<const T*> all_in(const Results& summaries) {
  std::vector<const T*> found;
  for (const auto& [source, value] : summaries.values) {
    if (value.type() == T::type_name) found.push_back(&value.template get<T>());
  }
  return found;
}

bool has_limit(const Json& figures, const Json& limit) {
  return std::ranges::any_of(figures["limits"], [&](const Json& own) {
    return std::ranges::all_of(std::array{"name", "by", "min", "max"},
                               [&](const char* key) { return own[key] == limit[key]; });
  });
}

/// A slice passes only if it was held against every limit of the whole.
void hold_against(const Json& whole, Json& slice) {
  slice["models"] = whole["models"];
  const auto is_held = [&](const Json& limit) { return has_limit(slice, limit); };
  if (slice["verdict"] != "pass" || std::ranges::all_of(whole["limits"], is_held)) return;
  slice["verdict"] = "inconclusive";
  slice["remarks"].push_back("Another composition has limits too, and no time_split step slices it so.");
}

}  // namespace

Json HistoryEntry::json() const {
  Json json = period_json(name, facts);
  json.update(
      {{"kind", kind}, {"day", day}, {"entry", number}, {"has_report", !report.empty()}, {"is_pending", is_pending}});
  if (!figures.is_null()) json.update(figures);
  return json;
}

Json figures_in(const Results& summaries) {
  Json figures;
  for (const Composition* composition : all_in<Composition>(summaries)) add_figures(figures, figures_of(*composition));
  for (const TimeSlices* slices : all_in<TimeSlices>(summaries)) {
    for (const std::string& name : slices->names_with(Verdict::fail)) figures["failing_slices"].push_back(name);
  }
  return figures;
}

std::string report_in(const Results& summaries) {
  const auto pages = all_in<ReportPage>(summaries);
  return pages.empty() ? "" : pages.front()->file_name;
}

void History::keep(const HistoryEntry& entry) {
  const auto edge = [&](Time TimeSpan::* which) {
    return entry.photos ? std::optional((*entry.photos).*which) : std::nullopt;
  };
  database_.run(fmt::format(R"(
    INSERT INTO history ({}, figures) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, NULL, ?14)
    ON CONFLICT (owner, kind, name) DO UPDATE SET start_time = ?5, end_time = ?6, fields = ?7, first_photo = ?9,
      last_photo = ?10, report = iif(?12 = '', report, ?12), is_pending = ?13, figures = ?14)",
                            columns),
                entry.owner, entry.kind, entry.name, entry.facts.id, entry.facts.start, entry.facts.end,
                json_text(entry.facts.fields), entry.day, edge(&TimeSpan::start), edge(&TimeSpan::end), entry.folder,
                entry.report, entry.is_pending, json_text(entry.figures));
}

/// A slice that several steps have is one entry.
void History::keep_slices(const HistoryEntry& whole, const std::vector<const TimeSlices*>& all) {
  using Name = std::pair<std::string, std::string>;           // with its kind
  std::map<Name, std::map<std::string, HistoryEntry>> parts;  // and then by their times
  for (const TimeSlices* slices : all) {
    for (const TimeSlice& slice : slices->items) {
      if (slice.kind != TimeSlice::Kind::period) continue;
      const std::string kind = slices->are_lots ? "lot" : slices->are_shifts ? "shift" : "slice";
      const HistoryEntry bare{whole.owner,
                              kind,
                              slice.name,
                              {slices->are_lots ? slice.name : "", slice.start->time, slice.end->time, slice.fields},
                              slice.start->local.substr(0, slice.start->local.find('T')),
                              whole.photos,
                              {},
                              whole.folder,
                              whole.report,
                              whole.is_pending};
      const std::string times = fmt::format("{} to {}", slice.start->local, slice.end->local);
      add_figures(parts[{kind, slice.name}].try_emplace(times, bare).first->second.figures,
                  figures_of(slice.composition));
    }
  }
  for (auto& [name, namesakes] : parts) {
    for (auto& [times, part] : namesakes) {
      // An hour and its first quarter have one name, and neither may answer for the other.
      if (namesakes.size() > 1) part.name += fmt::format(" ({})", times);
      hold_against(whole.figures, part.figures);
      keep(part);
    }
  }
}

void History::keep(HistoryEntry period, const Results& summaries) {
  period.figures = figures_in(summaries);
  database_.transaction([&] {
    keep(period);
    // A lot holds only a part of a shift.
    std::vector<const TimeSlices*> shifts = all_in<TimeSlices>(summaries);
    std::erase_if(shifts, [&](const TimeSlices* slices) { return !slices->are_shifts || period.kind != "day"; });
    keep_slices(period, shifts);
  });
}

void History::keep_batch(const Results& summaries) {
  HistoryEntry whole{
      .owner = {}, .kind = "job", .name = batch_name, .figures = figures_in(summaries), .report = report_in(summaries)};
  if (whole.figures.is_null()) return;
  database_.transaction([&] {
    keep(whole);
    keep_slices(whole, all_in<TimeSlices>(summaries));
  });
}

void History::set_pending(const std::string& period, bool is_pending) {
  database_.run("UPDATE history SET is_pending = ?1 WHERE owner = ?2 AND is_pending != ?1", is_pending, period);
}

void History::withdraw_lots_in(TimeSpan span) {
  database_.run(
      "UPDATE history SET is_pending = 1 WHERE end_time > ? AND start_time < ? AND kind = 'lot' AND owner = name",
      span.start, span.end);
}

void History::withdraw_days_in(TimeSpan span) {
  database_.run(R"(
    UPDATE history SET is_pending = 1
    WHERE owner IN (SELECT owner FROM history WHERE end_time > ? AND start_time < ? AND kind != 'lot' AND owner != ''))",
                span.start, span.end);
}

void History::set_id_and_fields(const std::string& period, const PeriodFacts& facts) {
  database_.run("UPDATE history SET lot_id = ?1, fields = ?2 WHERE owner = ?3 AND (lot_id != ?1 OR fields != ?2)",
                facts.id, json_text(facts.fields), period);
}

std::optional<HistoryEntry> History::select(std::string_view condition, const auto&... arguments) const {
  auto row = database_.query(fmt::format("SELECT {}, figures FROM history WHERE {} LIMIT 1", columns, condition),
                             arguments...);
  if (!row.next()) return std::nullopt;
  HistoryEntry found = entry_in(row);
  found.figures = Json::parse(row.text(14));
  return found;
}

std::optional<HistoryEntry> History::entry(std::int64_t number) const { return select("number = ?", number); }

std::optional<HistoryEntry> History::find(const std::string& name) const {
  return select("name = ?1 OR lot_id = ?1 ORDER BY name = ?1 DESC, start_time DESC, owner = '' DESC", name);
}

std::optional<HistoryEntry> History::period(const std::string& name) const {
  return select("owner = ?1 AND name = ?1", name);
}

std::optional<HistoryEntry> History::batch() const { return select("owner = '' AND kind = 'job'"); }

std::optional<HistoryEntry> History::latest_period() const { return select("owner = name ORDER BY end_time DESC"); }

void History::each(const std::function<void(const HistoryEntry&)>& visit) const {
  for (auto rows =
           database_.query(fmt::format("SELECT {} FROM history ORDER BY start_time DESC, number DESC", columns));
       rows.next();)
    visit(entry_in(rows));
}

}  // namespace velours::job
