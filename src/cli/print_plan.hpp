#pragma once

#include "velours/plan.hpp"

namespace velours::cli {

void print_plan(const Plan& plan, bool from_a_blank_photo);

}  // namespace velours::cli
