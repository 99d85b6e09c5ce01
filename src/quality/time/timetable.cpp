#include "quality/time/timetable.hpp"

#include <absl/time/clock.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "quality/time/dater.hpp"
#include "quality/time/requested_lots.hpp"
#include "quality/time/zone.hpp"
#include "velours/find_photos.hpp"

namespace velours {

namespace {

class TimetableLocator : public PhotoLocator {
 public:
  explicit TimetableLocator(timing::Timetable timetable)
      : timetable_(std::move(timetable)), dater_(timetable_.dater()), zone_(name_of(timetable_.calendar.zone())) {}

  void locate(PhotoInfo& photo, const Capture& capture) override {
    dater_.locate(photo, capture.camera_time);
    photo.zone = zone_;
  }

  std::vector<TimeSpan> working_hours(TimeSpan photos, const Lot& lot) override {
    if (lot.is_open && lot.period_name().empty()) return {};  // a watch's last minutes
    try {
      timetable_.take_requests_from(lot.requested_lots_file);
      timetable_.read_lots();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): time_split warns of it, and takes the same earlier lots
    }
    const timing::Calendar& calendar = timetable_.calendar;
    std::vector<TimeSpan> hours;
    if (!calendar.has_working_hours()) return hours;
    // A lot is judged whole, or as far as it has come. A job may be given only a part of a shift.
    const bool is_whole = !lot.period_name().empty() || calendar.has_lots();
    const absl::Time now = std::max(absl::Now(), timing::to_moment(photos.end));
    for (auto period = calendar.at_or_after(timing::to_moment(photos.start));
         period && timing::to_time(period->start) <= photos.end; period = calendar.at_or_after(period->end)) {
      const bool goes_on = !lot.open_period.empty() || period->end == absl::InfiniteFuture();
      TimeSpan span{timing::to_time(period->start),
                    timing::to_time(goes_on ? std::min(period->end, now) : period->end)};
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
    if (!chosen || (!chosen->calendar.has_lots() && own.calendar.has_lots())) chosen = own;
  }
  Timetable timetable = chosen.value_or(Timetable());
  timetable.patterns = std::move(patterns);
  return timetable;
}

void timing::Timetable::read_lots() {
  if (lots_file.empty()) return;
  const std::string stamp = stamp_of(lots_file);
  if (!stamp.empty() && stamp == lots_stamp) return;
  constexpr std::size_t max_bytes = std::size_t{4} << 20U;
  const absl::TimeZone zone = calendar.zone();
  calendar =
      Calendar::of_lots(zone, takes_requests ? read_requested_lots(lots_file)
                                             : timing::read_lots(read_file(lots_file, max_bytes), zone, lots_format));
  lots_stamp = stamp;
}

void timing::Timetable::take_requests_from(const std::filesystem::path& file) {
  if (takes_requests) lots_file = file;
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
