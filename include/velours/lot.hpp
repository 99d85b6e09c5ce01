#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace velours {

struct FailedPhoto {
  std::string name;
  std::string reason;
};

/// The photos that a set of summaries covers.
struct Lot {
  std::size_t done = 0;
  std::vector<FailedPhoto> failed;
  /// How many photos were done before each that failed. Only a summary is told.
  std::vector<std::size_t> done_before_failure = {};
};

}  // namespace velours
