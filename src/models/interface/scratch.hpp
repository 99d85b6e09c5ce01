#pragma once

#include <algorithm>
#include <cstdint>

namespace velours::model {

/// Counts what a backend takes on this thread outside LibTorch's operators, so that a model's footprint includes it.
struct Scratch {
  static Scratch& of_thread() {
    thread_local Scratch own;
    return own;
  }

  /// Negative for bytes that are given back.
  void add(std::int64_t bytes) { peak = std::max(peak, held += bytes); }

  std::int64_t held = 0;
  std::int64_t peak = 0;
};

}  // namespace velours::model
