#include "velours/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace velours {

std::string_view to_string(MemoryMove::Kind kind) {
  constexpr std::array names{"free_caches",  "smaller_pieces", "larger_pieces", "unload_models",
                             "wait_for_gpu", "to_cpu",         "to_gpu",        "stop_prefetch"};
  const auto index = static_cast<std::size_t>(kind);
  return index < names.size() ? names[index] : "other";
}

std::string bytes_text(std::int64_t bytes) {
  const double megabytes = static_cast<double>(std::max<std::int64_t>(bytes, 0)) / 1e6;
  return megabytes < 10'000 ? fmt::format("{:.0f} MB", megabytes) : fmt::format("{:.1f} GB", megabytes / 1e3);
}

}  // namespace velours
