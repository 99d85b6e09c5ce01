#include "watch/closer.hpp"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include <set>

#include "core/text.hpp"

namespace velours::watch {
namespace {

constexpr const char* first_start_note = "watched since";
/// Unlike the record's note, it outlasts --restart.
constexpr const char* closed_marker = ".closed";

std::string note_of(const Period& period) { return "closed " + period.name; }

}  // namespace

Closer::Closer(job::Run& run, absl::Duration grace)
    : run_(run), grace_(grace), timetable_(timing::Timetable::of(run.session().pipeline())), started_(absl::Now()) {
  job::Record& record = run.record();
  if (record.recall(first_start_note).empty())
    record.remember(first_start_note, std::to_string(absl::ToUnixSeconds(started_)));
  first_started_ = absl::UnixEpoch() + absl::Seconds(parse_number(record.recall(first_start_note)).value_or(0));
}

void Closer::close_what_is_due(Inbox& inbox) {
  try {
    timetable_.read_lots();
  } catch (const Error& error) {
    return run_.log(LogLevel::warning, fmt::format("{}: {}; no lot closes until that is mended",
                                                   timetable_.lots_file.string(), error.what()));
  }
  const absl::Time horizon = inbox.horizon();
  Periods periods = periods_of(inbox.all(), timetable_);
  add_lots_between(first_started_, horizon, timetable_.calendar, periods);

  std::map<const Arrival*, bool> departed_and_needed;
  run_.metrics().undelivered = 0;
  for (const auto& [end, period] : periods) {
    const bool was_closed = is_closed(period);
    if (was_closed) tell_of_late_photos(period);
    for (Arrival* photo : period.photos) {
      photo->is_new = false;
      if (!photo->is_present) departed_and_needed[photo] |= !was_closed;
    }
    if (!was_closed && is_due(period, horizon) && !run_.is_cancelled()) close(period);
    if (setbacks_.contains(period.name)) run_.metrics().undelivered += setbacks_[period.name].undelivered;
  }
  for (const auto& [photo, is_needed] : departed_and_needed) {
    if (!is_needed) inbox.forget(*photo);
  }
}

std::filesystem::path Closer::folder_of(const Period& period) const {
  return run_.session().folder()->path() / "closed" / period.folder;
}

bool Closer::is_closed(const Period& period) const {
  std::error_code counts_as_absent;
  return !run_.record().recall(note_of(period)).empty() || exists(folder_of(period) / closed_marker, counts_as_absent);
}

bool Closer::is_due(const Period& period, absl::Time horizon) const {
  const auto setback = setbacks_.find(period.name);
  if (setback != setbacks_.end() && absl::Now() - setback->second.when < grace_) return false;
  absl::Time latest = std::max(period.end, started_);
  for (const Arrival* photo : period.photos) latest = std::max(latest, photo->came);
  return horizon >= latest + grace_;
}

/// A photo that has left may only have been moved or renamed.
std::vector<const Arrival*> Closer::each_once(const Period& period) const {
  const auto contents_of = [&](const Arrival* photo) {
    return photo->failure ? "" : run_.record().version(photo->file).checksum;
  };
  std::set<std::string> present_contents;
  std::set<std::string> seen;
  for (const Arrival* photo : period.photos) {
    if (!photo->is_present) continue;
    if (!photo->failure) present_contents.insert(contents_of(photo));
    seen.insert(photo->file.path.filename());
  }
  std::vector<const Arrival*> photos;
  std::ranges::copy_if(period.photos, std::back_inserter(photos), [&](const Arrival* photo) {
    if (photo->is_present) return true;
    const std::string contents = contents_of(photo);
    return !present_contents.contains(contents) && seen.insert(contents + photo->file.path.filename().string()).second;
  });
  return photos;
}

void Closer::close(const Period& period) {
  const std::vector<const Arrival*> photos = each_once(period);
  Session& session = run_.session();
  OutputFolder folder(folder_of(period), session.pipeline().files());
  folder.notes = &run_.record();
  session.begin_lot({.folder = &folder, .period = period.name});
  for (const Arrival* photo : photos) run_.replay(photo->outcome());
  if (const std::size_t undelivered = session.finish().undelivered.size(); undelivered > 0) {
    setbacks_[period.name] = {absl::Now(), undelivered};
    return;
  }
  folder.write(closed_marker, "");
  run_.record().remember(note_of(period), std::to_string(photos.size()));
  setbacks_.erase(period.name);
  ++run_.metrics().closed;
  run_.log(LogLevel::info,
           fmt::format("closed {} with {}: {}", period.name, counted(photos.size(), "photo"), folder.path().string()));
}

void Closer::tell_of_late_photos(const Period& period) {
  std::vector<std::string> late;
  for (const Arrival* photo : period.photos) {
    if (photo->is_new) late.push_back(photo->file.name);
  }
  // After --restart, all are done again.
  if (late.empty() || run_.record().recall(note_of(period)).empty()) return;
  run_.metrics().late += late.size();
  run_.log(LogLevel::warning,
           fmt::format("{} came after {} had closed; the job's summaries have {}, and its mail has not", listed(late),
                       period.name, late.size() == 1 ? "it" : "them"));
}

}  // namespace velours::watch
