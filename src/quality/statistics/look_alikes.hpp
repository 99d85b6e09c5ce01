#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace velours {

/// Sorts descriptors of one length into a few sets by k-means. Gives their indices: the largest set first, and in each
/// the most typical first.
std::vector<std::vector<std::size_t>> look_alikes(std::span<const std::vector<float>> descriptors);

}  // namespace velours
