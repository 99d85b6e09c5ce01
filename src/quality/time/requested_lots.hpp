// The lots that requests have opened and closed, in a file of the job's folder. docs/time.md describes it.
#pragma once

#include <filesystem>

#include "quality/time/calendar.hpp"

namespace velours::timing {

constexpr const char* requested_lots_name = "job.lots.json";

/// In the order of time, and none if the file is not there. Throws Error with the reason alone.
std::vector<Period> read_requested_lots(const std::filesystem::path& file);

// Each gives the lot, and is as the function of line.hpp. Several processes may call them at once.

Period open_lot(const std::filesystem::path& file, const std::string& id, const Fields& fields);
Period close_lot(const std::filesystem::path& file, const std::string& id);

}  // namespace velours::timing
