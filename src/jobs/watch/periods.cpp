#include "jobs/watch/periods.hpp"

#include <fmt/format.h>

#include "base/name_order.hpp"
#include "base/text.hpp"

namespace velours::watch {

/// As in time_split, a failed photo without a time may belong with either neighbour. It keeps those that the record has
/// for it, as they may have been filed since.
void place_photos(const std::vector<Arrival*>& photos, const timing::Timetable& timetable) {
  timing::Dater dater = timetable.dater();
  std::vector<Arrival*> adrift;
  std::optional<Time> earlier;
  const std::string* earlier_name = nullptr;
  for (Arrival* photo : photos) {
    if (!photo->has_result) continue;
    PhotoInfo info{.name = photo->file.name, .time = photo->entry.arrival};
    dater.locate(info, photo->entry.capture.camera_time);
    const bool follows_in_order = earlier_name == nullptr || are_numbered(*earlier_name, photo->file.name);
    earlier_name = &photo->file.name;
    const job::Placing& known = photo->entry.placing;
    if (!info.time && photo->failure && !photo->entry.is_discarded && (follows_in_order || known.moment)) {
      photo->placing = {known.moment ? known.moment : earlier, known.next_moment};
      if (!known.next_moment) adrift.push_back(photo);
      continue;
    }
    // Without its file's date, an undated photo would be in no mail at all.
    earlier = info.time.value_or(timing::to_time(photo->file_date));
    photo->placing = {earlier, photo->failure ? earlier : std::nullopt};
    for (Arrival* failed : std::exchange(adrift, {}))
      failed->placing = {failed->placing.moment.value_or(*earlier), earlier};
  }
  for (Arrival* failed : adrift)
    failed->placing.moment = failed->placing.moment.value_or(timing::to_time(failed->file_date));
}

PeriodFacts Period::facts() const {
  return {lot ? lot->name : "", timing::to_time(start),
          end == absl::InfiniteFuture() ? std::nullopt : std::optional(timing::to_time(end)),
          lot && lot->fields ? *lot->fields : timing::Fields()};
}

std::optional<TimeSpan> Period::span_of_photos() const {
  std::optional<TimeSpan> whole;
  for (const Arrival* photo : photos) {
    const Time moment = photo->placing.moment.value();
    if (!photo->failure)
      whole = whole ? TimeSpan{std::min(whole->start, moment), std::max(whole->end, moment)} : TimeSpan{moment, moment};
  }
  return whole;
}

std::optional<Period> period_at(absl::Time moment, const timing::Calendar& calendar) {
  const auto slice_at = [&](absl::Time time) {
    const std::optional<timing::Period> next = calendar.at_or_after(time);
    return next && next->start <= time ? next : std::nullopt;
  };
  const std::optional<timing::Period> slice = slice_at(moment);
  const absl::CivilDay day = absl::ToCivilDay(slice ? slice->start : moment, calendar.zone());
  const std::string date = absl::FormatCivilTime(day);
  if (calendar.has_lots()) {
    if (!slice) return std::nullopt;
    std::string part = path_part(slice->name);
    if (part != slice->name) part += "-" + checksum_of(slice->name).substr(0, 8);
    return Period{
        fmt::format("lot {} of {}", slice->name, date), date + "_" + part, slice->start, slice->end, date, slice};
  }
  // A night shift belongs to the day that it starts on.
  const absl::Time midnight = absl::FromCivil(day + 1, calendar.zone());
  const std::optional<timing::Period> last = slice_at(midnight - absl::Seconds(1));
  return Period{date, date, absl::FromCivil(day, calendar.zone()), last ? std::max(last->end, midnight) : midnight,
                date};
}

Periods periods_of(const std::vector<Arrival*>& photos, const timing::Timetable& timetable) {
  place_photos(photos, timetable);
  Periods periods;
  for (Arrival* photo : photos) {
    for (const std::optional<Time> moment : {photo->placing.moment, photo->placing.next_moment}) {
      const auto period = moment ? period_at(timing::to_moment(*moment), timetable.calendar) : std::nullopt;
      if (!period) continue;
      std::vector<Arrival*>& own = periods.try_emplace(period->end, *period).first->second.photos;
      if (own.empty() || own.back() != photo) own.push_back(photo);
    }
  }
  return periods;
}

}  // namespace velours::watch
