#include "quality/time/written_time.hpp"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <regex>

#include "base/text.hpp"

namespace velours::timing {
namespace {

int number(const std::ssub_match& digits) { return digits.length() > 0 ? std::stoi(digits) : 0; }

/// 0 for a word that starts no English month's name.
int month_named(const std::string& word) {
  constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                    "may",       "june",     "july",     "august",
                                                    "september", "october",  "november", "december"};
  const auto found = std::ranges::find_if(months, [&](std::string_view month) { return month.starts_with(word); });
  return found == months.end() ? 0 : static_cast<int>(found - months.begin()) + 1;
}

/// A spreadsheet's cell without a date format: days since 30 December 1899, or only the fraction of a day.
std::optional<WrittenTime> read_serial_number(std::string text) {
  std::ranges::replace(text, ',', '.');
  const double days = parse_number(text).value_or(-1);
  constexpr double year_2000 = 36'526;
  constexpr double year_2100 = 73'051;
  constexpr int day_seconds = 24 * 3600;
  WrittenTime written;
  if (days >= year_2000 && days < year_2100) {
    written.day_first = written.month_first = absl::CivilDay(1899, 12, 30) + static_cast<int>(days);
  } else if (days < 0 || days >= 1) {
    return std::nullopt;
  }
  if (days < 1 || days != std::floor(days))
    written.seconds = static_cast<int>(std::lround((days - std::floor(days)) * day_seconds));
  return written;
}

/// Takes a time of day off the end of `text`. False if there is one, and no clock shows it.
bool take_time_of_day(std::string& text, WrittenTime& written) {
  static const std::regex pattern(
      R"((?:^|[t, ]+)(\d{1,2})(?:[:h](\d\d)(?::(\d\d)(?:[.,]\d+)?)?|h|(?= ?[ap]\.?m)) ?(?:([ap])\.?m\.?)? ?(z|utc|[+-][\d:]+)?$)");
  std::smatch match;
  if (!std::regex_search(text, match, pattern)) return true;
  int hour = number(match[1]);
  if (match[4].matched) {
    if (hour < 1 || hour > 12) return false;
    hour = hour % 12 + (match[4] == "p" ? 12 : 0);
  }
  written.seconds = 3600 * hour + 60 * number(match[2]) + number(match[3]);
  if (match[5].matched) written.offset_minutes = read_offset(match[5].str());
  const bool exists = number(match[2]) < 60 && number(match[3]) < 60 && *written.seconds <= 24 * 3600 &&
                      match[5].matched == written.offset_minutes.has_value();
  text.resize(match.position());
  return exists;
}

void read_date(const std::string& text, WrittenTime& written) {
  const std::string weekday = R"((?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?)";
  static const std::regex year_first(weekday + R"((\d{4})[-/.](\d{1,2})[-/.](\d{1,2}))");
  static const std::regex year_last(weekday + R"((\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d))");
  static const std::regex day_and_name(weekday + R"((\d{1,2})[-/. ]+([a-z]{3,})[-/., ]+(\d{4}|\d\d))");
  static const std::regex name_and_day(weekday + R"(([a-z]{3,})[-/. ]+(\d{1,2})[-/, ]+(\d{4}|\d\d))");
  std::smatch match;
  if (std::regex_match(text, match, year_first)) {
    written.day_first = written.month_first = day_of(number(match[1]), number(match[2]), number(match[3]));
  } else if (std::regex_match(text, match, year_last)) {
    written.day_first = day_of(number(match[4]), number(match[3]), number(match[1]));
    // Nobody who puts the month first writes dots.
    written.month_first =
        match[2] == "." ? written.day_first : day_of(number(match[4]), number(match[1]), number(match[3]));
  } else if (std::regex_match(text, match, day_and_name)) {
    written.day_first = written.month_first = day_of(number(match[3]), month_named(match[2]), number(match[1]));
  } else if (std::regex_match(text, match, name_and_day)) {
    written.day_first = written.month_first = day_of(number(match[3]), month_named(match[1]), number(match[2]));
  }
}

}  // namespace

absl::TimeZone::TimeInfo WallTime::in(absl::TimeZone zone) const {
  absl::TimeZone::TimeInfo info = (offset_minutes ? absl::FixedTimeZone(60 * *offset_minutes) : zone).At(civil);
  info.pre += absl::Milliseconds(milliseconds);
  info.post += absl::Milliseconds(milliseconds);
  return info;
}

std::optional<absl::CivilDay> day_of(int year, int month, int day) {
  if (year < 100) year += 2000;
  const absl::CivilDay civil(year, month, day);
  return civil.year() == year && civil.month() == month && civil.day() == day ? std::optional(civil) : std::nullopt;
}

std::optional<int> read_offset(std::string_view text) {
  static const std::regex pattern(R"(z|utc|([+-])([01]?\d)(?::?([0-5]\d))?)");
  const std::string lower = lower_case(text);
  std::smatch match;
  if (!std::regex_match(lower, match, pattern)) return std::nullopt;
  return (match[1] == "-" ? -1 : 1) * (60 * number(match[2]) + number(match[3]));
}

std::optional<WrittenTime> WrittenTime::read(std::string_view text) {
  constexpr std::size_t longest = 64;
  // Spreadsheets put no-break spaces before AM and PM.
  const std::string spaced = absl::StrReplaceAll(lower_case(text), {{"\u00A0", " "}, {"\u202F", " "}});
  std::string rest(trimmed(spaced));
  if (rest.empty() || rest.size() > longest) return std::nullopt;
  if (const auto serial = read_serial_number(rest)) return serial;
  WrittenTime written;
  if (!take_time_of_day(rest, written)) return std::nullopt;
  read_date(rest, written);
  return rest.empty() || written.has_date() ? std::optional(written) : std::nullopt;
}

}  // namespace velours::timing
