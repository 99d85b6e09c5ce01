#pragma once

#include "jobs/identity.hpp"

namespace velours::job {

/// What came of one photo, as the record holds it and as workers send it.
struct StoredResult {
  struct Row {
    std::string step;
    std::string port;
    std::string type;
    std::string bytes;
  };

  /// Values whose type cannot be saved are left out.
  static StoredResult of(const Results& results, const Registry& registry);
  /// Without its warnings, and without values whose type the registry lacks. Throws Error if one is damaged.
  [[nodiscard]] Results results(const Registry& registry) const;

  std::string path;
  std::optional<std::string> failure;
  Version version;
  std::vector<Row> rows;
  std::vector<std::string> warnings;
  Capture capture;
  std::optional<Time> arrival;  ///< When it reached a watch, if its own time could not be right.
};

}  // namespace velours::job
