#pragma once

#include "velours/tuning.hpp"

namespace velours::cli {

void print_tuning(const Tuning& tuning);

}  // namespace velours::cli
