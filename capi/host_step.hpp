#pragma once

#include "velours.h"
#include "velours/step.hpp"

namespace velours::capi {

/// A step whose body is a host's callbacks.
Step host_step(Schema schema, Scope scope, const velours_step_callbacks& callbacks, void* user);

}  // namespace velours::capi
