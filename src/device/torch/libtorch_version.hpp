#pragma once

#include <string>

namespace velours {

/// Such as "2.13.0".
std::string loaded_libtorch_version();

/// Throws Error if that is not the one that Velours was built with. LibTorch's C++ interface changes with each release,
/// while its file name does not.
void expect_own_libtorch();

}  // namespace velours
