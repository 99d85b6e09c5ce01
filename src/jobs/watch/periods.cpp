#include "jobs/watch/periods.hpp"

#include <fmt/format.h>

#include "base/name_order.hpp"
#include "base/text.hpp"

namespace velours::watch {
namespace {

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
    return Period{fmt::format("lot {} of {}", slice->name, date), date + "_" + part, slice->start, slice->end};
  }
  // A night shift belongs to the day that it starts on.
  const absl::Time midnight = absl::FromCivil(day + 1, calendar.zone());
  const std::optional<timing::Period> last = slice_at(midnight - absl::Seconds(1));
  return Period{date, date, absl::FromCivil(day, calendar.zone()), last ? std::max(last->end, midnight) : midnight};
}

}  // namespace

Periods periods_of(const std::vector<Arrival*>& photos, const timing::Timetable& timetable) {
  Periods periods;
  const auto period_for = [&](absl::Time moment) -> Period* {
    const std::optional<Period> period = period_at(moment, timetable.calendar);
    return period ? &periods.try_emplace(period->end, *period).first->second : nullptr;
  };
  const auto add = [](Period* period, Arrival* photo) {
    if (period != nullptr) period->photos.push_back(photo);
  };

  // As in time_split, a failed photo without a time may belong with either neighbour.
  std::vector<Arrival*> adrift;
  std::optional<Period*> earlier;
  timing::Dater dater = timetable.dater();
  const std::string* earlier_name = nullptr;
  for (Arrival* photo : photos) {
    if (!photo->has_result) continue;
    PhotoInfo info{.name = photo->file.name, .time = photo->entry.arrival};
    dater.locate(info, photo->entry.capture.camera_time);
    const auto moment = info.time ? std::optional(timing::to_moment(*info.time)) : std::nullopt;
    const bool follows_in_order = earlier_name == nullptr || are_numbered(*earlier_name, photo->file.name);
    earlier_name = &photo->file.name;
    if (!moment && photo->failure && !photo->entry.is_discarded && follows_in_order) {
      adrift.push_back(photo);
      add(earlier.value_or(nullptr), photo);
      continue;
    }
    // Without its file's date, an undated photo would be in no mail at all.
    Period* period = period_for(moment.value_or(photo->file_date));
    for (Arrival* failed : std::exchange(adrift, {})) add(period != earlier ? period : nullptr, failed);
    add(period, photo);
    earlier = period;
  }
  for (Arrival* failed : adrift) add(earlier ? nullptr : period_for(failed->file_date), failed);
  return periods;
}

void add_lots_between(absl::Time first, absl::Time last, const timing::Calendar& calendar, Periods& periods) {
  if (!calendar.has_lots()) return;
  for (auto lot = calendar.at_or_after(first); lot && lot->end <= last; lot = calendar.at_or_after(lot->end)) {
    if (lot->start >= first) periods.try_emplace(lot->end, period_at(lot->start, calendar).value());
  }
}

}  // namespace velours::watch
