#pragma once

#include <string>
#include <utility>
#include <vector>

#include "velours/memory.hpp"

namespace velours::test {

/// Notes what a session does about memory.
struct Moves {
  std::vector<MemoryMove> all;

  MemoryOptions options(std::chrono::milliseconds gpu_wait = {}) {
    return {.gpu_wait = gpu_wait, .on_move = [this](const MemoryMove& move) { all.push_back(move); }};
  }

  /// The kinds of those since the last call, with spaces between.
  std::string take() {
    std::string kinds;
    for (const MemoryMove& move : std::exchange(all, {}))
      kinds.append(kinds.empty() ? "" : " ").append(to_string(move.kind));
    return kinds;
  }
};

}  // namespace velours::test
