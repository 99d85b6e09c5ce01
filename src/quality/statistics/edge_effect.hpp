// A long object reaches into more photos than a short one, so where the belt seen breaks off, a count favours it.
#pragma once

#include "quality/statistics/interval.hpp"
#include "quality/statistics/shown.hpp"

namespace velours {

/// The Estimate::stretch that allows for it, for these classes' share of the count in some of a series' photos.
Interval edge_effect(const Series& series, const Samples& photos, Classes classes, const Estimate& estimate);

}  // namespace velours
