#include "jobs/status.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "jobs/alarm_log.hpp"
#include "jobs/line/job_reader.hpp"
#include "jobs/lock.hpp"
#include "jobs/review_file.hpp"
#include "quality/time/dater.hpp"
#include "velours/line.hpp"

namespace velours {
namespace {

void add_line(job::JobReader& job, bool is_running, Json& status) {
  Json live = job.live();
  live.erase("lot");
  live.erase("earliest_waiting");
  const std::string now = utc_text(job::time_now());
  if (!live.contains("cameras")) live["cameras"] = Json::array();
  for (Json& camera : live["cameras"]) {
    camera["is_alive"] = is_running && now <= camera["alive_until"].get<std::string>();
    camera.erase("alive_until");
  }
  // The reader's clock may be another.
  if (absl::Time updated; absl::ParseTime(absl::RFC3339_sec, live.value("updated", ""), &updated, nullptr))
    live["seconds_since_update"] = absl::ToInt64Seconds(timing::to_moment(job::time_now()) - updated);
  status.update(live);
  const std::optional<job::HistoryEntry> closed = job.history.latest_period();
  status["latest_closed"] = closed ? closed->json() : Json();
  status["alarms"] = Json::array();
  constexpr std::size_t shown = 20;
  for (const job::Alarm& alarm : job::AlarmLog(job.record).latest(shown)) status["alarms"].push_back(alarm.json());
}

Json lots_taken(const job::JobReader& job) {
  const std::string note = job.record.recall(job::Record::lots_taken);
  return note.empty() ? Json() : Json::parse(note);
}

/// Whether a later lot of this id waits for its verdict, or without an id, any later lot that has begun. The earlier
/// one's verdict is then not the one that is asked for.
bool is_superseded(const job::JobReader& job, const job::HistoryEntry& lot, const std::string& id) {
  const Json taken = lots_taken(job);
  if (lot.owner.empty() || taken.is_null()) return false;
  return std::ranges::any_of(taken["starts"].get<std::map<std::string, std::int64_t>>(), [&](const auto& other) {
    const Time start{std::chrono::milliseconds(other.second)};
    return start > lot.facts.start && (id.empty() ? start <= job::time_now() : other.first == id);
  });
}

/// Whether it has closed, and the watch knows of nothing that could change it.
bool is_settled(const job::JobReader& job, const job::HistoryEntry& lot, const std::string& id) {
  const Json lots = lots_taken(job);
  const bool has_new_lots = !lots.is_null() && lots["stamp"] != stamp_of(lots["file"].get<std::string>());
  const Json waiting = job.live().value("earliest_waiting", Json());
  const bool awaits_photo =
      !waiting.is_null() && Time(std::chrono::milliseconds(waiting.get<std::int64_t>())) < lot.facts.end;
  return !lot.owner.empty() && !has_new_lots && !awaits_photo && !is_superseded(job, lot, id);
}

job::HistoryEntry lot_named(job::JobReader& job, const std::string& name) {
  job::HistoryEntry present = job.entry(present_lot);
  if (name.empty()) return present;
  const std::optional<job::HistoryEntry> found =
      present.name == name || present.json()["id"] == name ? present : job.history.find(name);
  if (found && !is_superseded(job, *found, name)) return *found;
  throw Error(fmt::format("{}: it has no verdict for {} yet", job.folder.string(), in_quotes(name)));
}

Json status_of(const std::filesystem::path& folder, const std::string& name) {
  const bool is_running = job::FolderLock::is_held(folder);
  job::JobReader job(folder);
  const bool is_watch = !job.live().is_null();
  Json json;
  job.record.transaction([&] {
    JobStatus status = job.record.status();
    if (is_running || is_watch) status.state = is_running ? JobState::running : JobState::stopped;
    const job::HistoryEntry lot = lot_named(job, name);
    const bool lacks_review = job.lacks_review();
    // Only a watch judges its own lots again.
    const bool is_over =
        is_watch ? is_settled(job, lot, name) : lot.owner.empty() && status.state == JobState::finished;
    json = job::status_as_json(status);
    json.update({{"is_watch", is_watch},
                 {"verdict", lot.figures.contains("verdict") ? lot.figures["verdict"] : Json()},
                 {"is_final", is_over && !lot.is_pending && !lacks_review},
                 {"lacks_review", lacks_review},
                 {"lot", lot.figures.is_null() ? Json() : lot.json()},
                 {"takes_requests", !job.record.recall(job::Record::takes_requests).empty()}});
    if (is_watch) add_line(job, is_running, json);
  });
  return json;
}

}  // namespace

std::string status_json(const std::filesystem::path& job_folder, const std::string& lot) {
  return json_text(status_of(job_folder, lot), 2) + "\n";
}

std::optional<Verdict> final_verdict(const std::filesystem::path& job_folder, const std::string& lot) {
  const Json status = status_of(job_folder, lot);
  if (status["is_final"] != true) return std::nullopt;
  for (const Verdict verdict : {Verdict::pass, Verdict::fail, Verdict::inconclusive}) {
    if (status["verdict"] == to_string(verdict)) return verdict;
  }
  return Verdict::none;
}

}  // namespace velours
