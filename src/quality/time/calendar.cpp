#include "quality/time/calendar.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace velours::timing {

Calendar Calendar::every(absl::TimeZone zone, int seconds) {
  Calendar calendar(zone);
  if (seconds <= 3600) {
    calendar.tick_seconds_ = seconds;
    return calendar;
  }
  for (int start = 0; start < day_seconds; start += seconds) {
    const std::string name = seconds == day_seconds ? "" : fmt::format("{:02}:{:02}", start / 3600, start / 60 % 60);
    calendar.shifts_.push_back({name, start, start + seconds});
  }
  return calendar;
}

Calendar Calendar::of_shifts(absl::TimeZone zone, std::vector<Shift> shifts) {
  Calendar calendar(zone);
  std::ranges::sort(shifts, {}, &Shift::start);
  calendar.shifts_ = std::move(shifts);
  calendar.has_shifts_ = true;
  return calendar;
}

Calendar Calendar::of_lots(absl::TimeZone zone, std::vector<Period> lots) {
  Calendar calendar(zone);
  calendar.lots_ = std::make_shared<const std::vector<Period>>(std::move(lots));
  return calendar;
}

std::optional<Period> Calendar::at_or_after(absl::Time moment) const {
  if (tick_seconds_ > 0) return tick_at(moment);
  if (!shifts_.empty()) return shift_at_or_after(moment);
  const auto lot = std::ranges::upper_bound(*lots_, moment, {}, &Period::end);
  return lot == lots_->end() ? std::nullopt : std::optional(*lot);
}

Period Calendar::tick_at(absl::Time moment) const {
  const absl::TimeZone::CivilInfo now = zone_.At(moment);
  const std::int64_t into_tick = (now.cs - absl::CivilSecond(absl::CivilDay(now.cs))) % tick_seconds_;
  const absl::Time second = moment - now.subsecond;
  Period tick{{}, second - absl::Seconds(into_tick), second + absl::Seconds(tick_seconds_ - into_tick)};

  // Where the clocks move by less than a tick, the change cuts it.
  absl::TimeZone::CivilTransition change;
  if (zone_.NextTransition(tick.start, &change)) {
    const absl::Time changed = zone_.At(std::min(change.from, change.to)).trans;
    if (changed < tick.end) (changed <= moment ? tick.start : tick.end) = changed;
  }
  const bool is_repeated = zone_.At(now.cs).kind == absl::TimeZone::TimeInfo::REPEATED;
  const std::string format =
      fmt::format("%Y-%m-%d %H:%M{}{}", tick_seconds_ % 60 == 0 ? "" : ":%S", is_repeated ? " %Ez" : "");
  tick.name = absl::FormatTime(format, tick.start, zone_);
  return tick;
}

Period Calendar::shift_at_or_after(absl::Time moment) const {
  for (absl::CivilDay day = absl::ToCivilDay(moment, zone_) - 1;; ++day) {
    for (const Shift& shift : shifts_) {
      // A skipped time becomes the moment of the change, and a repeated one its first showing.
      const auto at = [&](int seconds) { return absl::FromCivil(absl::CivilSecond(day) + seconds, zone_); };
      const absl::Time start = at(shift.start);
      const absl::Time end = at(shift.end);
      if (end <= moment || end == start) continue;
      return {absl::FormatCivilTime(day) + (shift.name.empty() ? "" : " " + shift.name), start, end};
    }
  }
}

}  // namespace velours::timing
