// How much of a lot's time its cameras saw. docs/verdicts.md has the rules.
#pragma once

#include "quality/statistics/series.hpp"

namespace velours {

/// How much of `span` lies within `hours`, which are in order.
std::chrono::milliseconds time_within(TimeSpan span, std::span<const TimeSpan> hours);

/// Each camera that should have seen `hours`, which are in order, with its part of them. Without any, they are from the
/// first of `photos` to the last. `photos` go by camera and then time.
std::vector<Camera> time_seen(const Series& series, const Samples& photos, std::vector<TimeSpan> hours);

/// If there are fewer cameras than were expected, those that are least like any of them saw nothing.
void add_missing_cameras(Names expected, std::vector<Camera>& cameras);

}  // namespace velours
