// A lot's figures in brief, as the history keeps them and as they go out to programs. docs/http-api.md lists the keys.
#pragma once

#include "base/json.hpp"
#include "quality/statistics/readings.hpp"

namespace velours {

/// From what a composition's JSON file holds, which may be of an earlier release.
Json figures_from_file(const Json& composition);

Json figures_of(const Composition& composition);

/// `figures` may be null. A further composition of the same lot adds only its limits, and the worse verdict stands.
void add_figures(Json& figures, const Json& others);

Json readings_json(std::span<const Reading> readings);

/// The keys that say which day or lot it is.
Json period_json(const std::string& name, const PeriodFacts& facts);

}  // namespace velours
