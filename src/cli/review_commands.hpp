// The commands for audits, corrections and photos to train on.
#pragma once

#include "cli/commands.hpp"

namespace velours::cli {

Exit audit(const Arguments& arguments);
Exit correct(const Arguments& arguments);
Exit pick(const Arguments& arguments);
Exit training_set(const Arguments& arguments);

}  // namespace velours::cli
