#include "watch/closer.hpp"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include <set>

#include "core/files.hpp"
#include "core/text.hpp"
#include "time/dater.hpp"

namespace velours::watch {
namespace {

std::string note_of(const std::string& period) { return "closed " + period; }

}  // namespace

void Closer::close_what_is_due(Inbox& inbox) {
  try {
    timetable_.read_lots();
  } catch (const Error& error) {
    return run_.log(LogLevel::warning, fmt::format("{}: {}; no lot closes until that is mended",
                                                   timetable_.lots_file.string(), error.what()));
  }
  const absl::Time horizon = inbox.horizon();
  run_.metrics().undelivered = 0;
  for (const auto& [end, period] : group(inbox)) {
    if (!run_.record().recall(note_of(period.name)).empty()) {
      see_to_closed(period, inbox);
      continue;
    }
    for (Arrival* photo : period.photos) photo->is_new = false;
    if (is_due(period, horizon) && !run_.is_cancelled()) close(period);
    if (setbacks_.contains(period.name)) run_.metrics().undelivered += setbacks_[period.name].undelivered;
  }
}

std::optional<Closer::Period> Closer::period_at(absl::Time moment) const {
  const timing::Calendar& calendar = timetable_.calendar;
  const auto slice_at = [&](absl::Time time) {
    const std::optional<timing::Period> next = calendar.at_or_after(time);
    return next && next->start <= time ? next : std::nullopt;
  };
  const std::optional<timing::Period> slice = slice_at(moment);
  const absl::CivilDay day = absl::ToCivilDay(slice ? slice->start : moment, calendar.zone());
  const std::string date = absl::FormatCivilTime(day);
  if (calendar.has_lots()) {
    if (!slice) return std::nullopt;
    const std::string part = path_part(slice->name);
    return Period{
        fmt::format("lot {} of {}", slice->name, date),
        fmt::format("{}_{}{}", date, part, part == slice->name ? "" : "-" + job::checksum_of(slice->name).substr(0, 8)),
        slice->end};
  }
  // A night shift belongs to the day that it starts on.
  const absl::Time midnight = absl::FromCivil(day + 1, calendar.zone());
  const std::optional<timing::Period> last = slice_at(midnight - absl::Seconds(1));
  return Period{date, date, last ? std::max(last->end, midnight) : midnight};
}

std::map<absl::Time, Closer::Period> Closer::group(Inbox& inbox) const {
  std::map<absl::Time, Period> periods;
  timing::Dater dater(timetable_.calendar.zone(), timetable_.pattern);
  for (Arrival* photo : inbox.all()) {
    if (photo->state != Arrival::State::settled) continue;
    std::optional<absl::Time> moment = dater.date(photo->file.name, {}, photo->camera_time);
    // Or an undated photo would be in no mail at all.
    if (!moment) moment = photo->stamp.empty() ? photo->landed : absl::FromUnixSeconds(written_second_in(photo->stamp));
    if (const auto period = period_at(*moment))
      periods.try_emplace(period->end, *period).first->second.photos.push_back(photo);
  }
  return periods;
}

bool Closer::is_due(const Period& period, absl::Time horizon) const {
  const auto setback = setbacks_.find(period.name);
  if (setback != setbacks_.end() && absl::Now() - setback->second.when < grace_) return false;
  const absl::Time latest = std::ranges::max(period.photos, {}, &Arrival::landed)->landed;
  return horizon >= std::max(period.end, latest) + grace_;
}

void Closer::close(const Period& period) {
  // One that has left may only have been moved or renamed.
  std::set<std::string> contents;
  const auto is_first_of_its_kind = [&](const Arrival* photo) {
    return contents.insert(run_.record().version(photo->file).checksum).second;
  };
  for (const Arrival* photo : period.photos) {
    if (photo->is_present && photo->is_done()) is_first_of_its_kind(photo);
  }

  Session& session = run_.session();
  OutputFolder folder(session.folder()->path() / "closed" / period.folder, session.pipeline().files());
  folder.notes = &run_.record();
  session.begin_lot({.folder = &folder, .period = period.name});
  std::size_t photos = 0;
  for (const Arrival* photo : period.photos) {
    if (!photo->is_present && !is_first_of_its_kind(photo)) continue;
    run_.replay(photo->listed());
    ++photos;
  }
  if (const std::size_t undelivered = session.finish().undelivered.size(); undelivered > 0) {
    setbacks_[period.name] = {absl::Now(), undelivered};
    return;
  }
  run_.record().remember(note_of(period.name), std::to_string(photos));
  setbacks_.erase(period.name);
  ++run_.metrics().closed;
  run_.log(LogLevel::info,
           fmt::format("closed {} with {}: {}", period.name, counted(photos, "photo"), folder.path().string()));
}

void Closer::see_to_closed(const Period& period, Inbox& inbox) {
  std::vector<std::string> late;
  for (Arrival* photo : period.photos) {
    if (std::exchange(photo->is_new, false)) late.push_back(photo->file.name);
    if (!photo->is_present) inbox.forget(*photo);
  }
  if (late.empty()) return;
  run_.metrics().late += late.size();
  run_.log(LogLevel::warning,
           fmt::format("{} came after {} had closed; the job's summaries have {}, and its mail has not", listed(late),
                       period.name, late.size() == 1 ? "it" : "them"));
}

}  // namespace velours::watch
