#pragma once

#include <string>

#include "velours/composition.hpp"

namespace velours {

std::string composition_json(const Composition& composition);

/// One row for each class and group.
std::string composition_csv(const Composition& composition);

}  // namespace velours
