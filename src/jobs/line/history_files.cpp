#include <fmt/format.h>

#include <ranges>
#include <set>

#include "base/about.hpp"
#include "base/csv.hpp"
#include "base/files.hpp"
#include "base/names.hpp"
#include "jobs/line/finality.hpp"
#include "jobs/lock.hpp"
#include "velours/line.hpp"

namespace velours {
namespace {

bool passes(const HistoryFilter& filter, const job::HistoryEntry& entry) {
  const auto has_field = [&](const auto& wanted) {
    const auto field = entry.facts.fields.find(wanted.first);
    return wanted.second.empty() ||
           (field != entry.facts.fields.end() && lower_case(field->second) == lower_case(wanted.second));
  };
  return (filter.kind.empty() || filter.kind == entry.kind) &&
         (filter.first_day.empty() || entry.day >= filter.first_day) &&
         (filter.last_day.empty() || entry.day <= filter.last_day) && std::ranges::all_of(filter.fields, has_field);
}

void expect_day(const std::string& text) {
  const auto fits = [](char letter, char form) { return form == '-' ? letter == '-' : letter >= '0' && letter <= '9'; };
  if (!text.empty() && !std::ranges::equal(text, std::string_view("0000-00-00"), fits))
    throw Error(in_quotes(text) + " is not a day such as 2026-06-01");
}

struct Selection {
  std::vector<Json> entries;  // the newest first
  std::size_t total = 0;
  std::set<std::string> kinds;
  std::map<std::string, std::set<std::string>> values;  // by field
};

Selection select(const std::filesystem::path& folder, const HistoryFilter& filter, std::size_t most) {
  expect_day(filter.first_day);
  expect_day(filter.last_day);
  const bool is_running = job::FolderLock::is_held(folder);
  job::JobReader job(folder);
  Selection found;
  std::optional<job::Finality> finality;
  const auto take = [&](const job::HistoryEntry& entry) {
    found.kinds.insert(entry.kind);
    constexpr std::size_t most_values = 500;
    for (const auto& [field, value] : entry.facts.fields) {
      if (found.values[field].size() < most_values) found.values[field].insert(value);
    }
    if (passes(filter, entry) && ++found.total <= most)
      found.entries.push_back(finality->json_of(job.entry(entry.number)));
  };
  job.in_snapshot([&] {
    finality.emplace(job, is_running);
    job.history.each(take);
    if (!found.kinds.empty() || !job.live().is_null()) return;
    if (const job::HistoryEntry whole = job.entry(present_lot); !whole.figures.is_null()) take(whole);
  });
  return found;
}

std::string cell(const Json& value) {
  return value.is_null() ? "" : value.is_string() ? text_cell(value.get<std::string>()) : value.dump();
}

/// The cells whose headings depend on the pipeline and the lots file.
std::vector<std::pair<std::string, Json>> own_cells(const Json& entry) {
  std::vector<std::pair<std::string, Json>> cells;
  for (const auto& [field, value] : entry["fields"].items()) cells.emplace_back(field, value);
  for (const Json& limit : entry.value("limits", Json::array())) {
    const std::string name = fmt::format("{} by {}", limit["name"].get<std::string>(), limit["by"].get<std::string>());
    const Json interval = limit["interval"].is_null() ? Json{nullptr, nullptr} : limit["interval"];
    cells.insert(cells.end(), {{name, limit["share"]},
                               {name + ", low", interval[0]},
                               {name + ", high", interval[1]},
                               {name + ", min", limit["min"]},
                               {name + ", max", limit["max"]},
                               {name + ", verdict", limit["verdict"]}});
  }
  const Json shares = entry.value("shares", Json::object());
  for (const auto& [name, share] : shares.items()) cells.emplace_back("area share of " + name, share);
  return cells;
}

}  // namespace

std::string history_json(const std::filesystem::path& job_folder, const HistoryFilter& filter, std::size_t most) {
  Selection found = select(job_folder, filter, most);
  for (Json& entry : found.entries) entry.erase("remarks");
  return json_text(
      {{"total", found.total}, {"kinds", found.kinds}, {"fields", found.values}, {"entries", found.entries}});
}

std::string history_csv(const std::filesystem::path& job_folder, const HistoryFilter& filter) {
  const std::vector<Json> entries = select(job_folder, filter, SIZE_MAX).entries;
  const Names common{"kind",    "name",     "id",          "day",    "start", "end",
                     "verdict", "is_final", "model_check", "photos", "seen"};
  Names own;
  for (const Json& entry : entries) {
    for (const auto& [heading, value] : own_cells(entry)) add_once(own, heading);
  }
  std::string csv;
  for (const std::string& heading : common) csv += heading + ",";
  csv += "models";
  for (const std::string& heading : own) csv += "," + text_cell(heading);
  csv += "\r\n";
  for (const Json& entry : std::views::reverse(entries)) {
    for (const std::string& key : common) csv += cell(entry.value(key, Json())) + ",";
    std::string models;
    for (const Json& model : entry.value("models", Json::array()))
      models += fmt::format("{}{} {}", models.empty() ? "" : " + ", model["file"].get<std::string>(),
                            model["xxh128"].get<std::string>());
    csv += text_cell(models);
    Names cells(own.size());
    for (const auto& [heading, value] : own_cells(entry)) cells[index_of(own, heading)] = cell(value);
    for (const std::string& text : cells) csv += "," + text;
    csv += "\r\n";
  }
  return csv;
}

std::string read_report(const std::filesystem::path& job_folder, std::int64_t entry) {
  const job::HistoryEntry found = job::JobReader(job_folder).entry(entry);
  if (found.report.empty()) throw Error("there is no report yet, or the pipeline has no `report` step");
  const std::filesystem::path file = std::filesystem::canonical(job_folder) / found.folder / found.report;
  std::error_code counts_as_absent;
  if (std::filesystem::canonical(file, counts_as_absent) != file || file.extension() != ".html")
    throw Error("the report has been moved or deleted, or is a link");
  constexpr std::size_t max_bytes = std::size_t{256} << 20U;
  return about(found.report, [&] { return read_file(file, max_bytes); });
}

}  // namespace velours
