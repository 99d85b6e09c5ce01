#pragma once

#include <string>
#include <vector>

#include "velours/export.hpp"

namespace velours {

struct Finding {
  std::string subject;    ///< Such as "LibTorch", "video" or "cuda:0".
  std::string state;      ///< Its version, or why it cannot be used.
  bool is_fault = false;  ///< A GPU is there, but cannot be used.
};

/// Looks at the versions, the optional parts and the GPUs. It forgets how each GPU has compared with the CPU, and
/// compares its kernels again. Each model is then compared again on its next photo.
VELOURS_API std::vector<Finding> examine_installation();

}  // namespace velours
