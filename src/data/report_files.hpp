#pragma once

#include "velours/report.hpp"

namespace velours {

std::string slices_json(const TimeSlices& slices);

/// One row for each class and group of each slice.
std::string slices_csv(const TimeSlices& slices);

/// Without the pictures.
std::string tree_json(const CropTree& tree);

/// For hosts in other languages.
std::string page_json(const ReportPage& page);

}  // namespace velours
