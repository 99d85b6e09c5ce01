// The parameters by which time_split, or a host's step, says how a plant cuts its time.
#pragma once

#include "quality/time/timetable.hpp"

namespace velours::steps {

std::vector<Param> timetable_params();

/// Makes it the step's own, for jobs to find. `rules` fit those parameters' shapes.
timing::Timetable declare_timetable(Check& check, const Setting& rules);

}  // namespace velours::steps
