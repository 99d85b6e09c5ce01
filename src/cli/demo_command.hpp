#pragma once

#include "cli/commands.hpp"

namespace velours::cli {

/// Copies the installed example into the user's folder, and runs it there.
Exit demo(const Arguments& arguments);

}  // namespace velours::cli
