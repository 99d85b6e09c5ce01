#pragma once

#include "jobs/watch/inbox.hpp"
#include "quality/time/timetable.hpp"

namespace velours::watch {

/// A day or a lot.
struct Period {
  std::string name;
  std::string folder;
  absl::Time start;
  absl::Time end;
  std::vector<Arrival*> photos = {};
};

using Periods = std::map<absl::Time, Period>;  ///< By their end.

/// The periods of those `photos` that have a result. They are in the order of their names.
Periods periods_of(const std::vector<Arrival*>& photos, const timing::Timetable& timetable);

/// Adds the lots that lie between two moments, so that one which was never photographed shows.
void add_lots_between(absl::Time first, absl::Time last, const timing::Calendar& calendar, Periods& periods);

}  // namespace velours::watch
