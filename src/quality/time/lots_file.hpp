#pragma once

#include "quality/time/calendar.hpp"
#include "quality/time/written_time.hpp"

namespace velours::timing {

/// The lots in a CSV file's bytes, in the order of time; at least one. Without an `order` the dates must tell their
/// own. Throws Error with the line and the cause. docs/time.md lists what is read.
std::vector<Period> read_lots(std::string_view bytes, absl::TimeZone zone, std::optional<DateOrder> order);

}  // namespace velours::timing
