#include "jobs/status.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "jobs/alarm_log.hpp"
#include "jobs/line/finality.hpp"
#include "jobs/lock.hpp"
#include "jobs/review_file.hpp"
#include "quality/time/dater.hpp"
#include "velours/line.hpp"

namespace velours {
namespace {

void add_line(job::JobReader& job, const job::Finality& finality, bool is_running, Json& status) {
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
  status["latest_closed"] = closed ? finality.json_of(*closed) : Json();
  status["alarms"] = Json::array();
  constexpr std::size_t shown = 20;
  for (const job::Alarm& alarm : job::AlarmLog(job.record).latest(shown)) status["alarms"].push_back(alarm.json());
}

job::HistoryEntry lot_named(job::JobReader& job, const job::Finality& finality, const std::string& name) {
  job::HistoryEntry present = job.entry(present_lot);
  if (name.empty()) return present;
  // One that has closed is in the history, where a later lot may have its id.
  const bool is_open_lot = present.owner.empty() && (present.name == name || present.json()["id"] == name);
  const std::optional<job::HistoryEntry> found = is_open_lot ? present : job.history.find(name);
  if (found && !finality.is_superseded(*found, name)) return *found;
  throw Error(fmt::format("{}: it has no verdict for {} yet", job.folder.string(), in_quotes(name)));
}

Json status_of(const std::filesystem::path& folder, const std::string& name) {
  const bool is_running = job::FolderLock::is_held(folder);
  job::JobReader job(folder);
  Json json;
  job.in_snapshot([&] {
    const bool is_watch = !job.live().is_null();
    JobStatus status = job.record.status();
    if (is_running || is_watch) status.state = is_running ? JobState::running : JobState::stopped;
    const job::Finality finality(job, is_running);
    const job::HistoryEntry lot = lot_named(job, finality, name);
    json = job::status_as_json(status);
    json.update({{"is_watch", is_watch},
                 {"verdict", lot.figures.contains("verdict") ? lot.figures["verdict"] : Json()},
                 {"is_final", finality.is_final(lot) && !finality.is_superseded(lot, name)},
                 {"lacks_review", job.lacks_review()},
                 {"lot", lot.figures.is_null() ? Json() : finality.json_of(lot)},
                 {"zone", job.record.recall(job::Record::zone)},
                 {"takes_requests", !job.record.recall(job::Record::takes_requests).empty()}});
    if (is_watch) add_line(job, finality, is_running, json);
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
