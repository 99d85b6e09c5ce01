#pragma once

#include "jobs/tuning/trial.hpp"

namespace velours::tuning {

/// Both are outcomes of the same photos, and of steps that differ from those of `steps` only in their models' settings.
Agreement compare(const Outcome& reference, const Outcome& candidate, std::span<const StepPlan> steps);

/// Of the step that gives the most.
std::size_t count_objects(const Outcome& outcome);

/// The classes and groups with an upper limit, of which the photos show fewer objects.
std::vector<std::string> rarely_seen_limits(const Outcome& outcome, std::size_t least_objects);

}  // namespace velours::tuning
