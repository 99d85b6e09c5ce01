#include "jobs/line/job_reader.hpp"

#include <fmt/format.h>

#include "jobs/review_file.hpp"
#include "velours/line.hpp"

namespace velours::job {
namespace {

const Registry& built_in_types() {
  static const Registry registry = standard_registry();
  return registry;
}

}  // namespace

JobReader::JobReader(const std::filesystem::path& job_folder)
    : folder(job_folder), record(folder, built_in_types(), Record::Mode::read), history(record) {}

const Json& JobReader::live() const {
  if (!live_) {
    const std::string note = record.recall(Record::live);
    live_ = note.empty() ? Json() : Json::parse(note);
  }
  return *live_;
}

void JobReader::in_snapshot(const std::function<void()>& read) {
  live_.reset();
  record.transaction(read);
}

HistoryEntry JobReader::entry(std::int64_t number) {
  if (number == present_lot) return live().is_null() ? whole_batch() : open_lot();
  if (auto found = history.entry(number)) return std::move(*found);
  throw Error(fmt::format("{}: its history has no entry {}", folder.string(), number));
}

/// A record of an earlier format has its summaries, but no history.
HistoryEntry JobReader::whole_batch() {
  if (auto kept = history.batch()) return std::move(*kept);
  const JobStatus status = record.status();
  const auto page = std::ranges::find_if(status.files, [](const std::string& name) { return name.ends_with(".html"); });
  return {.owner = {},
          .kind = "job",
          .name = History::batch_name,
          .figures = figures_in(status.summaries),
          .report = page != status.files.end() ? *page : ""};
}

HistoryEntry JobReader::open_lot() const {
  Json lot = live().value("lot", Json());
  if (lot.is_null()) return {};
  if (auto closed = history.period(lot["name"])) return std::move(*closed);
  HistoryEntry open{.owner = {}, .kind = lot["kind"], .name = lot["name"], .report = lot["report"]};
  if (lot.contains("photo_span")) open.photos = {time_in(lot["photo_span"][0]), time_in(lot["photo_span"][1])};
  lot.erase("report");
  lot.erase("photo_span");
  open.figures = std::move(lot);
  return open;
}

bool JobReader::lacks_review() const { return record.recall(Record::review_taken) != ReviewFile::revision(folder); }

}  // namespace velours::job
