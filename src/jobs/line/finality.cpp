#include "jobs/line/finality.hpp"

#include "base/files.hpp"
#include "jobs/review_file.hpp"

namespace velours::job {

Finality::Finality(JobReader& job, bool is_running)
    : history_(job.history), is_watch_(!job.live().is_null()), is_up_to_date_(!job.lacks_review()) {
  if (!is_watch_) {
    is_up_to_date_ = is_up_to_date_ && !is_running && job.record.status().state == JobState::finished;
    return;
  }
  if (const Json waiting = job.live().value("earliest_waiting", Json()); !waiting.is_null())
    earliest_waiting_ = time_in(waiting);
  if (const std::string note = job.record.recall(Record::lots_taken); !note.empty()) {
    const Json lots = Json::parse(note);
    is_up_to_date_ = is_up_to_date_ && lots["stamp"] == stamp_of(job.folder / lots["file"].get<std::string>());
    for (const auto& [id, start] : lots["starts"].items()) unsettled_starts_[id] = time_in(start);
  }
}

bool Finality::is_final(const HistoryEntry& entry) const {
  // Only a watch judges its own lots again, and only a batch its own.
  const bool is_of_latest_run = is_watch_ != entry.owner.empty();
  const bool awaits_photo = earliest_waiting_ && earliest_waiting_ < entry.facts.end;
  return is_up_to_date_ && is_of_latest_run && !entry.is_pending && !awaits_photo;
}

Json Finality::json_of(const HistoryEntry& entry) const {
  Json json = entry.json();
  json["is_final"] = is_final(entry);
  return json;
}

bool Finality::is_superseded(const HistoryEntry& entry, const std::string& id) const {
  if (entry.owner.empty()) return false;
  const Time now = time_now();
  const bool has_open_successor = std::ranges::any_of(unsettled_starts_, [&](const auto& other) {
    return other.second > entry.facts.start && (id.empty() ? other.second <= now : other.first == id);
  });
  if (has_open_successor || !id.empty()) return has_open_successor;
  // A day without photos has no entry.
  const bool has_silent_successor = entry.kind == "day" && now - std::chrono::days(1) > entry.facts.end;
  return has_silent_successor || history_.latest_period().value().facts.start > entry.facts.start;
}

}  // namespace velours::job
