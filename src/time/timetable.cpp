#include "time/timetable.hpp"

#include "core/files.hpp"
#include "core/text.hpp"
#include "time/dater.hpp"
#include "time/lots_file.hpp"
#include "velours/find_photos.hpp"

namespace velours {

timing::Timetable timing::Timetable::of(const Pipeline& pipeline) {
  std::optional<Timetable> first;
  for (const CheckedStep& step : pipeline.steps()) {
    if (step.type->schema.type != "time_split") continue;
    const std::unique_ptr<Body> body = step.make_body();
    const auto* own = dynamic_cast<const Timetable*>(body.get());
    if (own != nullptr && !own->lots_file.empty()) return *own;
    if (own != nullptr && !first) first = *own;
  }
  return first.value_or(Timetable());
}

void timing::Timetable::read_lots() {
  if (lots_file.empty()) return;
  constexpr std::size_t max_bytes = std::size_t{4} << 20U;
  const absl::TimeZone zone = calendar.zone();
  calendar = Calendar::of_lots(zone, timing::read_lots(read_file(lots_file, max_bytes), zone, date_order));
}

Time read_time(std::string_view text, const Pipeline& pipeline) {
  const auto written = timing::WrittenTime::read(text);
  if (!written || !written->has_date() || !written->seconds) {
    throw Error(in_quotes(text) + " is no date and time, such as 2026-06-01T06:00:00");
  }
  const absl::CivilDay day = written->day_first ? *written->day_first : *written->month_first;
  if (written->month_first.value_or(day) != day) {
    throw Error(in_quotes(text) + " may have the day or the month first; start with the year");
  }
  const absl::TimeZone::TimeInfo info = written->on(day).in(timing::Timetable::of(pipeline).calendar.zone());
  if (info.kind != absl::TimeZone::TimeInfo::UNIQUE) {
    throw Error("the clocks skipped " + in_quotes(text) + ", or showed it twice; add its offset, such as +02:00");
  }
  return timing::to_time(info.pre);
}

}  // namespace velours
