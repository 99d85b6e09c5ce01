// Dates and times as people, spreadsheets and cameras write them.
#pragma once

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include <optional>
#include <string_view>

namespace velours::timing {

/// What a clock showed.
struct WallTime {
  absl::CivilSecond civil;
  int milliseconds = 0;
  std::optional<int> offset_minutes = {};  ///< From UTC, if it was written.

  /// By its own offset, or else by the zone's.
  [[nodiscard]] absl::TimeZone::TimeInfo in(absl::TimeZone zone) const;
};

enum class DateOrder { day_first, month_first };

/// None unless such a day exists. A year of two digits is from 2000 on.
std::optional<absl::CivilDay> day_of(int year, int month, int day);

/// Such as "Z", "+02:00" or "-0530", in lower or upper case.
std::optional<int> read_offset(std::string_view text);

struct WrittenTime {
  /// The two differ only for a date such as 3/4/2026. One that makes no sense is absent, and both are without a date.
  std::optional<absl::CivilDay> day_first;
  std::optional<absl::CivilDay> month_first;
  std::optional<int> seconds;  ///< From midnight.
  std::optional<int> offset_minutes;

  /// A date, a time of day or both. None if the text is anything else.
  static std::optional<WrittenTime> read(std::string_view text);

  [[nodiscard]] bool has_date() const { return day_first || month_first; }
  [[nodiscard]] WallTime on(absl::CivilDay day) const {
    return {absl::CivilSecond(day) + seconds.value_or(0), 0, offset_minutes};
  }
};

}  // namespace velours::timing
