#pragma once

#include <string>

#include "quality/time/written_time.hpp"

namespace velours::timing {

/// Finds a time, a camera or both in a photo's name. docs/time.md has the notation.
class NamePattern {
 public:
  /// Throws Error if the pattern has an unknown field, or tells only a part of a time.
  explicit NamePattern(const std::string& pattern);

  struct Match {
    std::optional<WallTime> time;
    std::string camera;
  };

  /// The first match in the file's own name, or else in its path.
  [[nodiscard]] std::optional<Match> find_in(std::string_view name) const;
  [[nodiscard]] const std::string& text() const { return pattern_; }

 private:
  [[nodiscard]] std::optional<Match> match_start_of(std::string_view text) const;

  std::string pattern_;
};

}  // namespace velours::timing
