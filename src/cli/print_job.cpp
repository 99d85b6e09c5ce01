#include "cli/print_job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/terminal.hpp"
#include "velours/report.hpp"

namespace velours::cli {
namespace {

void print_composition(const std::string& step, const Composition& composition) {
  const bool has_mass = std::ranges::any_of(composition.classes,
                                            [](const Share& share) { return share.estimated_mass_share.has_value(); });
  std::vector<std::vector<std::string>> rows{{step, fmt::format("{}s", composition.counted_thing()), "area",
                                              "95% interval", has_mass ? "est. mass" : "",
                                              composition.limits.empty() ? "" : "limit"}};
  for (const auto* shares : {&composition.classes, &composition.groups}) {
    for (const Share& share : *shares) {
      const Limit* limit = composition.limit(share.name);
      rows.push_back({"  " + share.name + (share.members.empty() ? "" : " (group)"), std::to_string(share.count),
                      percent(share.area_share, limit), to_string(share.area_interval, limit),
                      has_mass ? percent(share.estimated_mass_share, limit) : "",
                      limit != nullptr ? fmt::format("{}: {}", to_string(*limit), to_string(limit->verdict)) : ""});
    }
  }
  fmt::print("\n");
  print_table(rows, "<>>>><");
  fmt::print("\nVerdict: {}{}\n", to_string(composition.verdict),
             composition.limits.empty() ? " (no limits are set)" : "");
  for (const std::string& remark : composition.remarks()) fmt::print("  {}\n", printable(remark));
  fmt::print("  {}\n", Composition::about_intervals);
}

void print_slices(const std::string& step, const TimeSlices& slices) {
  const std::size_t shown = std::min<std::size_t>(slices.items.size(), 24);
  std::vector<std::vector<std::string>> rows{{step, "photos", "verdict"}};
  for (const TimeSlice& slice : std::span(slices.items).first(shown)) {
    const bool is_gap = slice.kind == TimeSlice::Kind::gap;
    rows.push_back({"  " + slice.name, is_gap ? "" : std::to_string(slice.composition.lot.done),
                    is_gap ? "" : std::string(to_string(slice.composition.verdict))});
  }
  fmt::print("\n");
  print_table(rows, "<><");
  if (shown < slices.items.size()) fmt::print("  and {} more in {}.csv\n", slices.items.size() - shown, step);
  for (const std::string& remark : slices.remarks) fmt::print("  {}\n", printable(remark));
}

}  // namespace

void print_outcome(const JobStatus& status, const std::filesystem::path& folder) {
  for (const auto& [source, value] : status.summaries.values) {
    if (value.type() == Composition::type_name) print_composition(source.step, value.get<Composition>());
  }
  for (const auto& [source, value] : status.summaries.values) {
    if (value.type() == TimeSlices::type_name) print_slices(source.step, value.get<TimeSlices>());
  }
  fmt::print("\nResults: {}\n", printable(folder.string()));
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
