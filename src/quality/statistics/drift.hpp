// Stretches of photos that are unlike the rest, as behind a dirty lens. docs/verdicts.md has the rules.
#pragma once

#include "quality/statistics/series.hpp"
#include "velours/frame_signature.hpp"
#include "velours/instances.hpp"

namespace velours {

/// Coverage and score are those of the objects of `classes`.
Measures measures_of(const FrameSignature& signature, const Instances& instances, const Names& classes);

Extremes extremes_of(const FrameSignature& signature);

/// The medians over the photos that count.
Measures usual_measures(const Samples& photos);

/// Fills in the series' departures, its photos' flags, and each camera's usual measures.
void flag_departures(Series& series);

/// Whether a good day or the model's card shows that the model sees in pictures such as this camera's.
bool is_vouched_for(const TallyRules& rules, const SeriesCamera& camera);

}  // namespace velours
