// Which columns of a lots file hold what.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/table.hpp"

namespace velours::timing {

/// The headings that the user has named. An empty one is looked for among the usual headings.
struct LotsHeadings {
  std::string id = {};
  std::string start = {};
  std::string end = {};
  std::string date = {};
  std::string end_date = {};
};

/// A moment stands in one cell, or in a cell for the date and one for the time.
struct EdgeColumns {
  std::size_t time = 0;
  std::optional<std::size_t> date = {};
};

struct LotsColumns {
  std::size_t id = 0;
  EdgeColumns start;
  EdgeColumns end;
};

/// None if the row is not the header. Throws Error if two of its columns could be the same one.
std::optional<LotsColumns> columns_of(const TableRow& row, const LotsHeadings& named);

}  // namespace velours::timing
