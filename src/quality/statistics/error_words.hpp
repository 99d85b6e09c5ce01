#pragma once

#include "velours/composition.hpp"

namespace velours {

/// Sentences on the model's errors, the audit and the corrections, as far as they are news.
std::vector<std::string> remarks_on_errors(const Composition& lot);

}  // namespace velours
