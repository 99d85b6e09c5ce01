#pragma once

#include "quality/time/calendar.hpp"
#include "quality/time/dater.hpp"
#include "velours/report.hpp"

namespace velours::timing {

/// Pools the photos of each period. `dater` is for those that failed. Throws Error if the composition has no series.
TimeSlices slice(const Composition& whole, const Calendar& calendar, Dater dater);

}  // namespace velours::timing
