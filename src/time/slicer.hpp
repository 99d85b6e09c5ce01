#pragma once

#include "time/calendar.hpp"
#include "time/name_pattern.hpp"
#include "velours/report.hpp"

namespace velours::timing {

/// Dates each photo of a lot, and pools those of each period. Throws Error if the composition has no series.
TimeSlices slice(const Composition& whole, const Calendar& calendar, const std::optional<NamePattern>& pattern);

}  // namespace velours::timing
