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
  /// The day or lot that a watch has closed, such as "2026-06-01". Only a summary is told.
  std::string period = {};
  /// More photos will come, and the summaries be made again, so nothing is to be sent. Only a summary is told.
  bool is_open = false;
};

}  // namespace velours
