#pragma once

#include "jobs/watch/inbox.hpp"
#include "quality/time/timetable.hpp"

namespace velours::watch {

/// A day or a lot.
struct Period {
  std::string name;  ///< The record knows it by this, so its wording must stay.
  std::string folder;
  absl::Time start;
  absl::Time end;
  std::string day = {};
  std::optional<timing::Period> lot = {};
  std::vector<Arrival*> photos = {};

  [[nodiscard]] TimeSpan span() const { return {timing::to_time(start), timing::to_time(end)}; }
  [[nodiscard]] PeriodFacts facts() const;
  /// From the first of its photos to the last.
  [[nodiscard]] std::optional<TimeSpan> span_of_photos() const;
};

using Periods = std::map<absl::Time, Period>;  ///< By their end.

/// A photo with a result, as a watch's parts hear of it.
struct Heard {
  const Arrival* photo;
  PhotoInfo info;     ///< With its camera, and with its time if it has one.
  absl::Time moment;  ///< That time, or else its file's date.
};

/// Without photos. None outside every lot.
std::optional<Period> period_at(absl::Time moment, const timing::Calendar& calendar);

/// Gives each of those `photos` that have a result its `placing`. They are in the order of their names.
void place_photos(const std::vector<Arrival*>& photos, const timing::Timetable& timetable);

/// Does the same, and sorts them into their periods.
Periods periods_of(const std::vector<Arrival*>& photos, const timing::Timetable& timetable);

}  // namespace velours::watch
