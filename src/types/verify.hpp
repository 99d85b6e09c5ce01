// A host's step can give what it never declared, which later steps would leave out of the figures or count twice.
#pragma once

#include "velours/instances.hpp"
#include "velours/step.hpp"

namespace velours {

// Each throws Error with the first fault.
void verify(const Instances& instances, const Traits& traits, const Inputs& inputs);
void verify(const Crops& crops, const Traits& traits, const Inputs& inputs);
void verify(const Labels& labels, const Traits& traits, const Inputs& inputs);

}  // namespace velours
