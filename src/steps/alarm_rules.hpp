#pragma once

#include <chrono>

#include "base/names.hpp"

namespace velours::steps {

/// What an `alarms` step asks of a watch. A watch without one takes the defaults.
struct AlarmRules {
  /// Among that step's own traits.
  static constexpr const char* trait_name = "alarm rules";

  std::chrono::seconds window{300};
  Names at_once = {};
};

}  // namespace velours::steps
