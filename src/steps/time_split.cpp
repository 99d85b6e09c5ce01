#include <fmt/format.h>

#include <cmath>
#include <map>

#include "core/text.hpp"
#include "data/report_files.hpp"
#include "steps/checks.hpp"
#include "steps/steps.hpp"
#include "time/slicer.hpp"
#include "time/timetable.hpp"

namespace velours::steps {
namespace {

using timing::Calendar;

const Input<Composition> composition_in{"composition", "The lot to cut up, with its groups and limits.", Arity::one,
                                        Scope::lot};
const Output<TimeSlices> slices_out{"slices", "Each slice's shares and verdict."};

const Param zone_param{.name = "zone",
                       .shape = Shape::text(),
                       .help = "The plant's IANA time zone, such as Europe/Paris.",
                       .required = true};
const Param every_param{
    "every", Shape::text(),
    "A duration that divides a day, such as 30s, 15min, 1h or 1d. Without `shifts` or `lots` it is 1h."};
const Param shifts_param{"shifts", Shape::map(Shape::text()),
                         "Hours by name, such as {early: 06:00-14:00, night: 22:00-06:00}."};
const Param lots_param{"lots", Shape::file(), "A CSV file with the columns id, start and end."};
const Param date_order_param{"date_order", Shape::choice({"day_first", "month_first"}),
                             "How to read 3/4/2026 in `lots`, if no other date there tells."};
const Param name_pattern_param{"name_pattern", Shape::text(),
                               "Where a photo's name has its time: epoch_ms, epoch_s, or fields as in "
                               "\"%Y%m%d_%H%M%S\". It goes before EXIF. %c stands for the camera."};

absl::TimeZone read_zone(Check& check) {
  const Setting& name = check[zone_param];
  absl::TimeZone zone;
  // Abseil would also take a file's path, or the machine's own zone.
  const bool is_name = name.text().find_first_of(".:") == std::string::npos && !name.text().starts_with('/') &&
                       name.text() != "localtime";
  if (name && (!is_name || !absl::LoadTimeZone(name.text(), &zone))) {
    const bool has_zones = absl::LoadTimeZone("Europe/Paris", &zone);
    check.error(name.where(), has_zones ? "unknown time zone " + in_quotes(name.text()) +
                                              "; use an IANA name such as Europe/Paris, in that letter case"
                                        : "this machine has no time zones; install tzdata, or set TZDIR");
  }
  return zone;
}

int read_duration(Check& check) {
  const Setting& every = check[every_param];
  if (!every) return 3600;
  const std::map<std::string_view, int> units{{"s", 1},      {"sec", 1},     {"second", 1}, {"m", 60},
                                              {"min", 60},   {"minute", 60}, {"h", 3600},   {"hour", 3600},
                                              {"d", 86'400}, {"day", 86'400}};
  const std::string text = lower_case(every.text());
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string_view unit = trimmed(std::string_view(text).substr(digits));
  if (unit.size() > 2 && unit.ends_with('s')) unit.remove_suffix(1);
  const double count = digits == 0 ? 1 : parse_number(text.substr(0, digits)).value_or(0);
  const double seconds = units.contains(unit) ? count * units.at(unit) : 0;
  if (seconds >= 1 && std::fmod(seconds, 1) == 0 && std::fmod(Calendar::day_seconds, seconds) == 0)
    return static_cast<int>(seconds);
  check.error(every.where(),
              in_quotes(every.text()) + " is no duration that divides a day, such as 30s, 15min, 1h or 1d");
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

std::vector<timing::Shift> read_shifts(Check& check) {
  std::vector<timing::Shift> shifts;
  if (check[shifts_param].entries().empty()) check.error(check[shifts_param].where(), "shifts names no shift");
  for (const auto& [name, hours, where] : check[shifts_param].entries()) {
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

Calendar read_calendar(Check& check) {
  const absl::TimeZone zone = read_zone(check);
  if (int{check.given(every_param)} + int{check.given(shifts_param)} + int{check.given(lots_param)} > 1) {
    check.error(check.where(), "set one of every, shifts and lots; add a second time_split step for another");
  }
  if (check[shifts_param]) return Calendar::of_shifts(zone, read_shifts(check));
  return check[lots_param] ? Calendar::of_lots(zone, {}) : Calendar::every(zone, read_duration(check));
}

class TimeSplit : public Summary, public timing::Timetable {
 public:
  explicit TimeSplit(Check& check) : name_(check.step_name()) {
    calendar = read_calendar(check);
    if (const Setting& given = check[date_order_param]) {
      date_order = given.text() == "day_first" ? timing::DateOrder::day_first : timing::DateOrder::month_first;
    }
    load_file(check, lots_param, [&](const std::filesystem::path& file) {
      lots_file = file;
      read_lots();
    });
    const Setting& notation = check[name_pattern_param];
    try {
      if (notation) patterns.emplace_back(notation.text());
    } catch (const Error& error) {
      check.error(notation.where(), fmt::format("name_pattern: {}", error.what()));
    }
  }

  void begin(OutputFolder* folder) override {
    if (folder == nullptr) return;
    json_ = folder->open(name_ + ".json");
    csv_ = folder->open(name_ + ".csv");
  }

  void add(const Inputs& /*inputs*/) override {}

  void finish(const Inputs& inputs, const Lot& /*lot*/, Outputs& outputs) override {
    try {
      read_lots();
    } catch (const Error& error) {
      outputs.warnings.push_back(fmt::format("{} has changed, and is taken as it was at the start: {}",
                                             lots_file.filename().string(), error.what()));
    }
    TimeSlices slices = timing::slice(inputs[composition_in], calendar, dater());
    if (json_) {
      json_->commit(slices_json(slices));
      csv_->commit(slices_csv(slices));
    }
    outputs.set(slices_out, std::move(slices));
  }

 private:
  std::string name_;
  std::shared_ptr<OutputFolder::File> json_;
  std::shared_ptr<OutputFolder::File> csv_;
};

}  // namespace

Step time_split() {
  return Step::of<TimeSplit>({
      .type = "time_split",
      .help = "Gives the composition and its verdict for each hour, shift or lot. Writes STEP.json and STEP.csv.",
      .inputs = {composition_in},
      .outputs = {slices_out},
      .params = {zone_param, every_param, shifts_param, lots_param, date_order_param, name_pattern_param},
      .known_as = {"split_time_score"},
  });
}

}  // namespace velours::steps
