#pragma once

#include <vector>

#include "velours/value.hpp"

namespace velours {

/// instances, crops, labels and composition.
std::vector<DataType> standard_data_types();

}  // namespace velours
