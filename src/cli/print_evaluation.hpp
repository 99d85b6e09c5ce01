#pragma once

#include "velours/evaluation.hpp"

namespace velours::cli {

/// The main figures, a row for each class that occurs, the remarks, and the files' paths.
void print_evaluation(const Evaluation& evaluation);

}  // namespace velours::cli
