#pragma once

#include <string>

#include "time/written_time.hpp"

namespace velours::timing {

/// Finds a time in a photo's name. docs/time.md has the notation.
class NamePattern {
 public:
  /// Throws Error if the pattern has an unknown field, or cannot tell a time.
  explicit NamePattern(const std::string& pattern);

  /// The first match in the file's own name, or else in its path.
  [[nodiscard]] std::optional<WallTime> find_in(std::string_view name) const;

 private:
  [[nodiscard]] std::optional<WallTime> match_start_of(std::string_view text) const;

  std::string pattern_;
};

}  // namespace velours::timing
