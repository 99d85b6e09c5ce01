#pragma once

#include "quality/time/calendar.hpp"
#include "quality/time/lots_header.hpp"
#include "quality/time/written_time.hpp"

namespace velours::timing {

/// What the user has said of a lots file.
struct LotsFormat {
  std::optional<DateOrder> date_order = {};  ///< Without one, the dates must tell their own.
  std::string encoding = {};                 ///< As iconv names it. Empty for UTF-8.
  LotsHeadings headings = {};
};

/// The lots in a CSV file's bytes, in the order of time; at least one. Throws Error with the line and the cause.
/// docs/time.md lists what is read.
std::vector<Period> read_lots(std::string_view bytes, absl::TimeZone zone, const LotsFormat& format);

}  // namespace velours::timing
