#pragma once

#include "velours/mask.hpp"

namespace velours::mask {

/// The candidates' indices by rank, falling score and index. Throws Error if their masks differ in size.
std::vector<std::size_t> priority_order(std::span<const NmsCandidate> candidates);

}  // namespace velours::mask
