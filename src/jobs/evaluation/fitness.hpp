#pragma once

#include "quality/statistics/accuracy.hpp"
#include "velours/evaluation.hpp"

namespace velours::evaluation {

/// For each limit of the lot's composition.
std::vector<Evaluation::Fitness> fitness_for_limits(const Accuracy& accuracy, const Composition& lot);

}  // namespace velours::evaluation
