// The masks of a detector that is one network. Each goes straight from its small grid to runs.
#pragma once

#include "models/candidates.hpp"
#include "models/detector.hpp"
#include "models/placement.hpp"

namespace velours::model {

/// `rows` has each object's place among the candidates. `gpu` is null on the CPU.
void add_masks(std::vector<Detection>& objects, std::span<const std::size_t> rows, const Candidates& candidates,
               DetectorCard::Masks kind, const Placement& placement, Gpu* gpu);

}  // namespace velours::model
