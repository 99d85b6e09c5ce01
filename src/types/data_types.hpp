#pragma once

#include <vector>

#include "velours/value.hpp"

namespace velours {

/// All but `photo`, which every registry has.
std::vector<DataType> standard_data_types();
DataType frame_signature_type();

std::vector<Trait> standard_traits();

}  // namespace velours
