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
};

}  // namespace velours
