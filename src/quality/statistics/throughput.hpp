#pragma once

#include "quality/statistics/pool.hpp"

namespace velours {

/// Fills in each class's square metres, pieces per minute and kilograms per hour, as far as the photos tell them.
void add_throughput(const Series& series, const Pool& pool, std::vector<Share>& classes);

}  // namespace velours
