#pragma once

#include "quality/statistics/series.hpp"

namespace velours {

/// Marks the copies, repeats and frozen pictures among samples in any order. Of each scene the earliest photo counts.
void mark_repeats(Series& series);

}  // namespace velours
