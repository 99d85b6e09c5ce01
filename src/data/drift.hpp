// Stretches of photos that are unlike the rest, as behind a dirty lens. docs/verdicts.md has the rules.
#pragma once

#include "data/series.hpp"
#include "velours/instances.hpp"
#include "velours/look.hpp"

namespace velours {

/// Coverage and score are those of the objects of `classes`.
Measures measures_of(const Look& look, const Instances& instances, const Names& classes);

/// The medians over the photos that count.
Measures usual_measures(const Series& series);

/// Fills in the series' departures and its photos' flags.
void flag_departures(Series& series);

}  // namespace velours
