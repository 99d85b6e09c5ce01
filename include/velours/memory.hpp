// How a session keeps within memory. docs/memory.md has the whole story.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "velours/export.hpp"

namespace velours {

/// One thing that was done about short memory, or undone.
struct MemoryMove {
  /// A job's record holds these numbers, so new kinds go last.
  enum class Kind {
    free_caches,
    smaller_pieces,
    larger_pieces,
    unload_models,
    wait_for_gpu,
    to_cpu,
    to_gpu,
    stop_prefetch
  };

  Kind kind = Kind::free_caches;
  std::string photo;  ///< Empty before the first.
  std::string message;
};

VELOURS_API std::string_view to_string(MemoryMove::Kind kind);

struct MemoryOptions {
  /// The most that the whole process may hold on the device that runs the models. Without it, what is free counts.
  std::optional<std::int64_t> budget_bytes = {};
  /// How long a step waits for a full GPU, before it moves to the CPU or gives up.
  std::chrono::milliseconds gpu_wait = std::chrono::seconds(30);
  /// Take as little as possible, whatever the budget, and however slow that is.
  bool frugal = false;
  /// Called on the thread that uses the session or runs the job. Each move is also a warning in the log.
  std::function<void(const MemoryMove&)> on_move = {};
};

/// What a step expects to take on top of what it holds already.
struct MemoryNeed {
  std::int64_t bytes = 0;
  std::string batch_sizes = {};  ///< Such as "16 crops at a time".
};

/// "1400 MB" or "12.5 GB".
VELOURS_API std::string bytes_text(std::int64_t bytes);

/// The bytes in a budget such as "800MB" or "1.5G". GB counts in thousands, and G and GiB in 1024s, as for Docker and
/// systemd. Throws Error if the text is no size, or is under 1 MB.
VELOURS_API std::int64_t parse_memory_size(std::string_view text);

}  // namespace velours
