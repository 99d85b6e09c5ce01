// Which camera took each photo of a lot, and in which order. docs/time.md has the rules.
#pragma once

#include "quality/statistics/series.hpp"

namespace velours {

/// Fewer photos than this do not show that a guessed camera is one of its own.
constexpr std::size_t least_photos_of_a_camera = 5;

/// Fills in the series' cameras, gives each sample its camera, and sorts them. Copies must be marked.
void sort_by_camera_and_time(Series& series);

}  // namespace velours
