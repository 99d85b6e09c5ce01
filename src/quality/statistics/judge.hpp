// From intervals and evidence to a verdict. docs/verdicts.md has the rules.
#pragma once

#include "quality/statistics/series.hpp"

namespace velours {

/// Fills in the limits, doubts and verdict of a composition that has all else. `photos` are those that it was made of,
/// by camera and then time, with the departed ones.
void judge_limits(const Series& series, const Samples& photos, Composition& result);

}  // namespace velours
