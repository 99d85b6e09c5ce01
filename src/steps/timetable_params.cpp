#include "steps/timetable_params.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "quality/time/zone.hpp"
#include "steps/checks.hpp"
#include "velours/report.hpp"

namespace velours {
namespace steps {
namespace {

using timing::Calendar;

const Param zone_param{.name = "zone",
                       .shape = Shape::text(),
                       .help = "The plant's IANA time zone, such as Europe/Paris.",
                       .required = true};
const Param every_param{
    "every", Shape::text(),
    "A duration that divides a day, such as 30s, 15min, 1h or 1d. Without shifts or lots it is 1h."};
const Param shifts_param{"shifts", Shape::map(Shape::text()),
                         "Hours by name, such as {early: 06:00-14:00, night: 22:00-06:00}."};
const Param lots_param{"lots", Shape::file(), "A CSV file with the columns id, start and end."};
const Param lots_by_request_param{"lots_by_request", Shape::flag(),
                                  "Lots are opened and closed by requests to `velours serve`, as from a baler.", false};
const Param lots_columns_param{"lots_columns",
                               Shape::record({{"id", Shape::text()},
                                              {"start", Shape::text()},
                                              {"end", Shape::text()},
                                              {"date", Shape::text()},
                                              {"end_date", Shape::text()}}),
                               "The headings in `lots`, where they are not among the usual ones."};
const Param lots_encoding_param{"lots_encoding", Shape::text(),
                                "The encoding of `lots` if it is not UTF-8, such as windows-1252."};
const Param date_order_param{"date_order", Shape::choice({"day_first", "month_first"}),
                             "How to read 3/4/2026 in `lots`, if no other date there tells."};
const Param name_pattern_param{"name_pattern", Shape::text(),
                               "Where a photo's name has its time: epoch_ms, epoch_s, or fields as in "
                               "\"%Y%m%d_%H%M%S\". It goes before EXIF. %c stands for the camera."};

absl::TimeZone read_zone(Check& check, const Setting& rules) {
  const Setting& name = rules[zone_param.name];
  const std::optional<absl::TimeZone> zone = find_zone(name.text());
  if (name && !zone) {
    const bool has_zones = find_zone("Europe/Paris").has_value();
    check.error(name.where(), has_zones ? "unknown time zone " + in_quotes(name.text()) +
                                              "; use an IANA name such as Europe/Paris, in that letter case"
                                        : "this machine has no time zones; install tzdata, or set TZDIR");
  }
  return zone.value_or(absl::UTCTimeZone());
}

int read_duration(Check& check, const Setting& rules) {
  const Setting& every = rules[every_param.name];
  if (!every) return 3600;
  const double seconds = seconds_in(every.text()).value_or(0);
  if (seconds >= 1 && std::fmod(seconds, 1) == 0 && std::fmod(Calendar::day_seconds, seconds) == 0)
    return static_cast<int>(seconds);
  check.error(every.where(),
              in_quotes(every.text()) + " is not a duration that divides a day, such as 30s, 15min, 1h or 1d");
  return 3600;
}

std::optional<timing::Shift> read_shift(const std::string& name, const std::string& hours) {
  for (const std::string_view dash : {"-", "–", " to "}) {
    const std::size_t at = hours.find(dash);
    if (at == std::string::npos) continue;
    const auto start = timing::WrittenTime::read(hours.substr(0, at));
    const auto end = timing::WrittenTime::read(hours.substr(at + dash.size()));
    const auto is_time = [](const auto& written) {
      return written && !written->has_date() && !written->offset_minutes;
    };
    if (!is_time(start) || !is_time(end)) break;
    const int first = *start->seconds % Calendar::day_seconds;
    return timing::Shift{name, first, *end->seconds + (*end->seconds > first ? 0 : Calendar::day_seconds)};
  }
  return std::nullopt;
}

std::vector<timing::Shift> read_shifts(Check& check, const Setting& rules) {
  std::vector<timing::Shift> shifts;
  if (rules[shifts_param.name].entries().empty())
    check.error(rules[shifts_param.name].where(), "shifts names no shift");
  for (const auto& [name, hours, where] : rules[shifts_param.name].entries()) {
    const std::optional<timing::Shift> shift = read_shift(name, hours.text());
    if (!shift) {
      if (hours) check.error(where, fmt::format("the shift {} needs hours such as 22:00-06:00", in_quotes(name)));
      continue;
    }
    const auto overlapped = std::ranges::find_if(shifts, [&](const timing::Shift& other) {
      return std::ranges::any_of(std::array{-Calendar::day_seconds, 0, Calendar::day_seconds}, [&](int day) {
        return shift->start < other.end + day && other.start + day < shift->end;
      });
    });
    if (overlapped != shifts.end()) {
      check.error(where, fmt::format("the shifts {} and {} overlap", in_quotes(overlapped->name), in_quotes(name)));
    }
    shifts.push_back(*shift);
  }
  return shifts;
}

Calendar read_calendar(Check& check, const Setting& rules) {
  const absl::TimeZone zone = read_zone(check, rules);
  const auto is_set = [&](const Param* param) { return static_cast<bool>(rules[param->name]); };
  const bool takes_requests = rules[lots_by_request_param.name].flag();
  if (std::ranges::count_if(std::array{&every_param, &shifts_param, &lots_param}, is_set) > (takes_requests ? 0 : 1)) {
    check.error(check.where(),
                "set one of every, shifts, lots and lots_by_request; add a second time_split step for another");
  }
  if (rules[shifts_param.name]) return Calendar::of_shifts(zone, read_shifts(check, rules));
  return rules[lots_param.name] || takes_requests ? Calendar::of_lots(zone, {})
                                                  : Calendar::every(zone, read_duration(check, rules));
}

timing::LotsFormat read_lots_format(const Setting& rules) {
  const Setting& named = rules[lots_columns_param.name];
  timing::LotsFormat format{.encoding = rules[lots_encoding_param.name].text(),
                            .headings = {named["id"].text(), named["start"].text(), named["end"].text(),
                                         named["date"].text(), named["end_date"].text()}};
  if (const Setting& given = rules[date_order_param.name])
    format.date_order = given.text() == "day_first" ? timing::DateOrder::day_first : timing::DateOrder::month_first;
  return format;
}

}  // namespace

std::vector<Param> timetable_params() {
  return {zone_param,         every_param,         shifts_param,     lots_param,        lots_by_request_param,
          lots_columns_param, lots_encoding_param, date_order_param, name_pattern_param};
}

timing::Timetable declare_timetable(Check& check, const Setting& rules) {
  timing::Timetable timetable;
  timetable.calendar = read_calendar(check, rules);
  timetable.takes_requests = rules[lots_by_request_param.name].flag();
  timetable.lots_format = read_lots_format(rules);
  load_file(check, rules[lots_param.name], [&](const std::filesystem::path& file) {
    timetable.lots_file = file;
    timetable.read_lots();
  });
  const Setting& notation = rules[name_pattern_param.name];
  try {
    if (notation) timetable.patterns.emplace_back(notation.text());
  } catch (const Error& error) {
    check.error(notation.where(), fmt::format("name_pattern: {}", error.what()));
  }
  check.own_traits().others[timing::Timetable::trait] = timetable;
  return timetable;
}

}  // namespace steps

void slice_time(Check& check, const Setting& rules) {
  steps::declare_timetable(check, check.validate(rules, steps::timetable_params()));
}

}  // namespace velours
