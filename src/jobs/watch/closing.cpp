#include "jobs/watch/closing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "quality/statistics/figures.hpp"
#include "velours/report.hpp"

namespace velours::watch {

// Before version 3.11.3, as in Debian 12, these conversions exist for nlohmann::json alone.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Closing, times, contents, photos, verdict, expected_cameras)

namespace {

std::string note_of(const Period& period) { return "closed " + period.name; }

std::string verdict_text(const Names& verdicts, bool has_failing_slice) {
  return listed(verdicts) + (has_failing_slice && contains(verdicts, "pass") ? ", with a period out of limits" : "");
}

/// A record of format 1 leaves the verdict to the closed folder.
std::string verdict_in_files(const Pipeline& pipeline, const std::filesystem::path& folder) {
  Names verdicts;
  bool has_failing_slice = false;
  std::set<std::string> steps;
  for (const CheckedStep& step : pipeline.steps()) steps.insert(step.name);
  for (const std::string& step : steps) {
    const Json json = Json::parse(std::ifstream(folder / (step + ".json")), nullptr, /*allow_exceptions=*/false);
    if (json.contains("verdict") && json["verdict"].is_string()) verdicts.push_back(json["verdict"]);
    if (!json.contains("slices")) continue;
    has_failing_slice |= std::ranges::any_of(
        json["slices"], [](const Json& slice) { return slice.contains("verdict") && slice["verdict"] == "fail"; });
  }
  return verdicts.empty() ? "unknown" : verdict_text(verdicts, has_failing_slice);
}

struct LatestCameras {
  std::int64_t end = 0;  // of their period, in Unix seconds
  Names names;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LatestCameras, end, names)

LatestCameras latest_cameras_in(const job::Record& record) {
  const std::string note = record.recall(job::Record::latest_cameras);
  return note.empty() ? LatestCameras() : nlohmann::json::parse(note).get<LatestCameras>();
}

}  // namespace

std::filesystem::path folder_of(job::Runner& runner, const Period& period) {
  return runner.session().folder()->path() / "closed" / period.folder;
}

bool is_closed(job::Runner& runner, const Period& period) {
  std::error_code counts_as_absent;
  return !runner.record().recall(note_of(period)).empty() ||
         exists(folder_of(runner, period) / closed_marker, counts_as_absent);
}

std::vector<job::Listed> each_once(const Period& period) {
  std::set<std::string> present_contents;
  std::set<std::string> seen;
  for (const Arrival* photo : period.photos) {
    if (!photo->is_present) continue;
    if (!photo->failure) present_contents.insert(photo->contents());
    seen.insert(photo->file.path.filename());
  }
  std::vector<job::Listed> photos;
  for (const Arrival* photo : period.photos) {
    const std::string contents = photo->contents();
    const bool counts = photo->is_present || (!present_contents.contains(contents) &&
                                              seen.insert(contents + photo->file.path.filename().string()).second);
    if (counts) photos.push_back(photo->as_settled());
  }
  return photos;
}

Closing Closing::of(const Period& period, const job::Reviewer& reviewer) {
  std::set<std::string> contents;
  for (const Arrival* photo : period.photos) {
    const std::string checksum = photo->contents();
    contents.insert(checksum.empty()
                        ? photo->file.name.substr(photo->file.name.rfind('/') + 1)
                        : checksum + reviewer.state_of(checksum) + reviewer.state_of_labels(photo->file, checksum));
  }
  return {fmt::format("{} {}", absl::ToUnixSeconds(period.start), absl::ToUnixSeconds(period.end)),
          checksum_of(fmt::to_string(fmt::join(contents, "/"))), contents.size()};
}

std::optional<Closing> Closing::recall(job::Runner& runner, const Period& period) {
  const std::string note = runner.record().recall(note_of(period));
  if (note.empty()) return std::nullopt;
  const auto json = nlohmann::json::parse(note);
  if (json.is_object()) return json.get<Closing>();
  // A record of format 1 has only the number of photos.
  Closing closing{
      {}, {}, json.get<std::size_t>(), verdict_in_files(runner.session().pipeline(), folder_of(runner, period))};
  closing.remember(runner.record(), period);
  return closing;
}

void Closing::remember(job::Record& record, const Period& period) const {
  record.remember(note_of(period), json_text(nlohmann::json(*this)));
}

job::HistoryEntry with_its_files(job::HistoryEntry entry, const Session& session) {
  const std::filesystem::path folder = session.folder()->path() / entry.folder;
  for (const CheckedStep& step : session.pipeline().steps()) {
    if (entry.report.empty() && std::ifstream(folder / (step.name + ".html"))) entry.report = step.name + ".html";
    if (std::ranges::count(step.type->schema.outputs, Composition::type_name, &Port::type) == 0) continue;
    const Json json = Json::parse(std::ifstream(folder / (step.name + ".json")), nullptr, /*allow_exceptions=*/false);
    if (json.contains("verdict")) add_figures(entry.figures, figures_from_file(json));
  }
  return entry;
}

std::string verdict_in(const Results& summaries) {
  Names verdicts;
  bool has_failing_slice = false;
  for (const auto& [source, value] : summaries.values) {
    if (value.type() == Composition::type_name) verdicts.emplace_back(to_string(value.get<Composition>().verdict));
    has_failing_slice |=
        value.type() == TimeSlices::type_name && !value.get<TimeSlices>().names_with(Verdict::fail).empty();
  }
  return verdict_text(verdicts, has_failing_slice);
}

Names cameras_before(const Period& period, const job::Record& record) {
  const auto [end, names] = latest_cameras_in(record);
  const absl::Time seen = absl::FromUnixSeconds(end);
  return seen < period.end && period.start - seen < 7 * absl::Hours(24) ? names : Names();
}

void note_cameras(const Period& period, const Results& summaries, job::Record& record) {
  const auto found = std::ranges::find(summaries.values, Composition::type_name,
                                       [](const auto& entry) { return entry.second.type(); });
  const Series* series = found == summaries.values.end() ? nullptr : found->second.get<Composition>().series.get();
  if (series == nullptr || series->cameras.empty()) return;
  const std::size_t most = std::ranges::max(series->cameras, {}, &SeriesCamera::photos).photos;
  LatestCameras now{absl::ToUnixSeconds(period.end), {}};
  for (const SeriesCamera& camera : series->cameras) {
    // Strays and folders without times are no cameras to wait for.
    if (!camera.is_guessed || (camera.is_dated && 10 * camera.photos >= most)) now.names.push_back(camera.name);
  }
  if (now.end > latest_cameras_in(record).end && now.names.size() >= cameras_before(period, record).size()) {
    record.remember(job::Record::latest_cameras, json_text(nlohmann::json(now)));
  }
}

}  // namespace velours::watch
