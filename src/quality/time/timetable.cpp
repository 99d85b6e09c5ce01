#include "quality/time/timetable.hpp"

#include "base/files.hpp"
#include "base/text.hpp"
#include "quality/time/dater.hpp"
#include "velours/find_photos.hpp"

namespace velours {

namespace {

class TimetableLocator : public PhotoLocator {
 public:
  explicit TimetableLocator(timing::Timetable timetable)
      : timetable_(std::move(timetable)), dater_(timetable_.dater()), zone_(timetable_.calendar.zone().name()) {}

  void locate(PhotoInfo& photo, const Capture& capture) override {
    dater_.locate(photo, capture.camera_time);
    photo.zone = zone_;
  }

  std::vector<TimeSpan> working_hours(TimeSpan photos, bool is_period) override {
    try {
      timetable_.read_lots();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): time_split warns of it, and takes the same earlier lots
    }
    const timing::Calendar& calendar = timetable_.calendar;
    std::vector<TimeSpan> hours;
    if (!calendar.has_working_hours()) return hours;
    // A lot is judged whole. A job may be given only a part of a shift.
    const bool is_whole = is_period || calendar.has_lots();
    for (auto period = calendar.at_or_after(timing::to_moment(photos.start));
         period && timing::to_time(period->start) <= photos.end; period = calendar.at_or_after(period->end)) {
      TimeSpan span{timing::to_time(period->start), timing::to_time(period->end)};
      if (!is_whole) span = {std::max(span.start, photos.start), std::min(span.end, photos.end)};
      if (span.start < span.end) hours.push_back(span);
    }
    return hours;
  }

 private:
  timing::Timetable timetable_;
  timing::Dater dater_;
  std::string zone_;
};

}  // namespace

std::unique_ptr<PhotoLocator> timing::new_locator(const Pipeline& pipeline) {
  return std::make_unique<TimetableLocator>(Timetable::of(pipeline));
}

timing::Timetable timing::Timetable::of(const Pipeline& pipeline) {
  std::optional<Timetable> chosen;
  std::vector<NamePattern> patterns;
  for (const CheckedStep& step : pipeline.steps()) {
    if (!step.own_traits.has(trait)) continue;
    const auto own = step.own_traits.value<Timetable>(trait);
    patterns.insert(patterns.end(), own.patterns.begin(), own.patterns.end());
    if (!chosen || (chosen->lots_file.empty() && !own.lots_file.empty())) chosen = own;
  }
  Timetable timetable = chosen.value_or(Timetable());
  timetable.patterns = std::move(patterns);
  return timetable;
}

void timing::Timetable::read_lots() {
  if (lots_file.empty()) return;
  constexpr std::size_t max_bytes = std::size_t{4} << 20U;
  const absl::TimeZone zone = calendar.zone();
  calendar = Calendar::of_lots(zone, timing::read_lots(read_file(lots_file, max_bytes), zone, lots_format));
}

Time read_time(std::string_view text, const Pipeline& pipeline) {
  const auto written = timing::WrittenTime::read(text);
  if (!written || !written->has_date() || !written->seconds) {
    throw Error(in_quotes(text) + " is not a date and time, such as 2026-06-01T06:00:00");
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
