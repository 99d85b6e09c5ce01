#pragma once

#include <cstdlib>
#include <initializer_list>
#include <string>

namespace velours {

/// The first of the variables that is set and not empty.
inline std::string from_environment(std::initializer_list<const char*> variables, const char* otherwise = "") {
  for (const char* variable : variables) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') return value;
  }
  return otherwise;
}

}  // namespace velours
