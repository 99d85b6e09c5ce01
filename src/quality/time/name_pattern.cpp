#include "quality/time/name_pattern.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "velours/error.hpp"

namespace velours::timing {
namespace {

constexpr std::string_view digits = "0123456789";

/// How many digits each field has. %c, %f and %z vary.
const std::map<char, std::size_t> widths{{'Y', 4}, {'y', 2}, {'m', 2},  {'d', 2},  {'H', 2}, {'M', 2},
                                         {'S', 2}, {'f', 0}, {'s', 10}, {'Q', 13}, {'z', 0}, {'c', 0}};

bool is_digit(char letter) { return digits.find(letter) != std::string_view::npos; }

using TimeFields = std::map<char, std::int64_t>;

/// Takes one field off the start of `text`. False if it is not there.
bool take_field(char field, std::string_view& text, TimeFields& fields) {
  if (field == 'z') {
    for (const std::size_t length : {6, 5, 3, 1}) {
      const std::optional<int> offset = length <= text.size() ? read_offset(text.substr(0, length)) : std::nullopt;
      if (!offset) continue;
      fields[field] = *offset;
      text.remove_prefix(length);
      return true;
    }
    return false;
  }
  const std::size_t available = std::min(text.find_first_not_of(digits), text.size());
  const std::size_t width = field == 'f' ? available : widths.at(field);
  if (width == 0 || width > available) return false;
  const std::string written(text.substr(0, width));
  fields[field] = std::stoll(field == 'f' ? (written + "00").substr(0, 3) : written);
  text.remove_prefix(width);
  return true;
}

std::optional<WallTime> time_of(TimeFields fields) {
  const auto field = [&](char name) { return static_cast<int>(fields[name]); };
  if (fields.contains('s') || fields.contains('Q')) {
    const std::int64_t milliseconds = fields['Q'] + 1000 * fields['s'] + fields['f'];
    const absl::CivilSecond civil = absl::CivilSecond(1970) + milliseconds / 1000;
    // Another number of that length, such as a serial number, is unlikely to fall in these years.
    if (civil.year() < 2000 || civil.year() >= 2100) return std::nullopt;
    return WallTime{civil, static_cast<int>(milliseconds % 1000), 0};
  }
  const std::optional<int> offset = fields.contains('z') ? std::optional(field('z')) : std::nullopt;
  const auto day = day_of(field('Y') + field('y'), field('m'), field('d'));
  if (!day || field('H') > 23 || field('M') > 59 || field('S') > 59) return std::nullopt;
  return WallTime{absl::CivilSecond(*day) + (3600 * field('H') + 60 * field('M') + field('S')), field('f'), offset};
}

}  // namespace

NamePattern::NamePattern(const std::string& pattern)
    : pattern_(pattern == "epoch_ms"  ? "%Q"
               : pattern == "epoch_s" ? "%s"
                                      : pattern) {
  std::string fields;
  for (std::size_t at = pattern_.find('%'); at != std::string::npos; at = pattern_.find('%', at + 2)) {
    if (!widths.contains(pattern_[at + 1])) {
      throw Error(in_quotes(pattern_.substr(at, 2)) +
                  " is not a field; use %Y %y %m %d %H %M %S %f %z, %s or %Q for an epoch, or %c for the camera");
    }
    if (fields.find(pattern_[at + 1]) != std::string::npos) {
      throw Error(in_quotes(pattern_.substr(at, 2)) + " is there twice; %m is the month, and %M the minute");
    }
    if (pattern_.compare(at, 3, "%c%") == 0)
      throw Error("nothing tells where %c ends; put what follows it in the name there, such as _");
    fields += pattern_[at + 1];
  }
  const auto count = [&](std::string_view names) {
    return std::ranges::count_if(fields, [&](char field) { return names.find(field) != std::string_view::npos; });
  };
  const bool is_epoch = count("sQ") == 1 && count("YymdHMSz") == 0;
  const bool is_date = count("sQ") == 0 && count("Yy") == 1 && count("mdHM") == 4;
  if (!is_epoch && !is_date && fields != "c") {
    throw Error("it must be epoch_ms, epoch_s, or have the year, month, day, hour and minute, as in \"%Y%m%d_%H%M%S\"");
  }
}

std::optional<NamePattern::Match> NamePattern::find_in(std::string_view name) const {
  for (const std::string_view text : {name.substr(name.rfind('/') + 1), name}) {
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (at > 0 && is_digit(text[at - 1]) && is_digit(text[at])) continue;
      if (auto match = match_start_of(text.substr(at))) return match;
    }
  }
  return std::nullopt;
}

std::optional<NamePattern::Match> NamePattern::match_start_of(std::string_view text) const {
  TimeFields fields;
  std::string camera;
  for (std::size_t at = 0; at < pattern_.size(); ++at) {
    if (pattern_.compare(at, 2, "%c") == 0) {
      const std::string next = pattern_.substr(++at + 1, 1);
      camera = text.substr(0, text.find_first_of("/." + (next.empty() || next == "?" ? "_- " : next)));
      if (camera.empty()) return std::nullopt;
      text.remove_prefix(camera.size());
    } else if (pattern_[at] == '%') {
      if (!take_field(pattern_[++at], text, fields)) return std::nullopt;
    } else {
      const bool is_alike = lower_case(text.substr(0, 1)) == lower_case(pattern_.substr(at, 1));
      if (text.empty() || (pattern_[at] != '?' && !is_alike)) return std::nullopt;
      text.remove_prefix(1);
    }
  }
  // An epoch is a whole number: seconds must not match the start of milliseconds.
  const bool ends_in_epoch = pattern_.ends_with("%s") || pattern_.ends_with("%Q");
  if (ends_in_epoch && !text.empty() && is_digit(text.front())) return std::nullopt;
  if (fields.empty()) return Match{std::nullopt, camera};
  const std::optional<WallTime> time = time_of(std::move(fields));
  return time ? std::optional(Match{time, camera}) : std::nullopt;
}

}  // namespace velours::timing
