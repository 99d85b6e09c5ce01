#pragma once

#include <string>

#include "velours/error.hpp"

namespace velours {

/// What `work` throws starts with `subject`.
auto about(const std::string& subject, const auto& work) {
  try {
    return work();
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(subject + ": " + error.what());
  } catch (const Error& error) {
    throw Error(subject + ": " + error.what());
  }
}

}  // namespace velours
