#include "cli/print_job.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "cli/terminal.hpp"

namespace velours::cli {

void print_results(const JobStatus& status, const std::filesystem::path& folder) {
  std::multimap<std::string, Overview> by_type;
  for (const auto& [source, value] : status.summaries.values) {
    if (auto overview = value.overview(source.step)) by_type.emplace(value.type(), std::move(*overview));
  }
  for (const auto& [type, overview] : by_type) {
    fmt::print("\n");
    print_table(overview.table, overview.alignment);
    for (const std::string& line : overview.lines) fmt::print("{}\n", printable(line));
  }
  fmt::print("\nDevice:  {}\n", printable(status.device));
  fmt::print("Results: {}\n", printable(folder.string()));
  for (const std::string& file : status.files) {
    if (file.ends_with(".html")) fmt::print("Report:  {}\n", printable((folder / file).string()));
    if (file.ends_with(".eml")) fmt::print("Mail:    {} (not sent)\n", printable((folder / file).string()));
  }
}

void print_warnings(const JobStatus& status, const std::filesystem::path& folder) {
  const std::size_t shown = std::min<std::size_t>(status.warnings.size(), 5);
  for (const auto& [name, message] : std::span(status.warnings).first(shown))
    complain(name.empty() ? message : fmt::format("{}: {}", name, message), LogLevel::warning);
  if (shown < status.warnings.size()) {
    complain(fmt::format("{}: {} more warnings", (folder / "job.json").string(), status.warnings.size() - shown),
             LogLevel::warning);
  }
  if (status.unlisted > 0) {
    complain(fmt::format("{}: earlier runs did photos that are no longer among those given, and do not count: {}",
                         folder.string(), status.unlisted),
             LogLevel::warning);
  }
}

void print_line(const std::string& status_json, bool names_lot) {
  const auto status = nlohmann::json::parse(status_json);
  const auto text = [](const nlohmann::json& value) { return printable(value.get<std::string>()); };
  if (status["lacks_review"] == true) fmt::print("\nCorrections or an audit have yet to reach these figures.\n");
  if ((names_lot || status["is_watch"] == true) && status["verdict"].is_string())
    fmt::print("{}{}: {}{}\n", names_lot ? "" : "\n", text(status["lot"]["name"]), text(status["verdict"]),
               status["is_final"] == true ? "" : ", so far");
  if (names_lot || status["is_watch"] != true) return;
  for (const auto& camera : status["cameras"]) {
    if (status["state"] == "running" && camera["is_alive"] != true) fmt::print("Silent: {}\n", text(camera["name"]));
  }
  for (const auto& alarm : status["alarms"]) {
    if (alarm["cleared"].is_null()) fmt::print("Alarm: {}\n", text(alarm["text"]));
  }
}

void print_usage(const Usage& usage) {
  std::vector<std::vector<std::string>> rows{{"step", "seconds", "peak MB"}};
  for (const auto& [step, used] : usage) {
    rows.push_back(
        {"  " + step, fmt::format("{:.2f}", used.seconds), std::to_string(used.peak_memory_bytes / 1'000'000)});
  }
  fmt::print("\n");
  print_table(rows, "<>>");
}

}  // namespace velours::cli
