#pragma once

#include "velours/report.hpp"

namespace velours {

/// One row for each class and group of each slice.
std::string slices_csv(const TimeSlices& slices);

}  // namespace velours
