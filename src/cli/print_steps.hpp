#pragma once

#include "velours/registry.hpp"

namespace velours::cli {

/// One line for each step type.
void print_steps(const Registry& registry);

/// A step type's ports and parameters.
void print_step(const Step& step, const Registry& registry);

/// docs/steps.md
void print_reference(const Registry& registry);

}  // namespace velours::cli
