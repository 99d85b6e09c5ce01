#include "mask/flips.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <numeric>

#include "velours/error.hpp"

namespace velours::mask {
namespace {

/// Sets `ends` to the alternating starts and stops of the spans that an odd number of `columns` cover.
void find_stretches(std::span<std::int32_t> columns, std::vector<std::int32_t>& ends) {
  if (!std::ranges::is_sorted(columns)) std::ranges::sort(columns);
  ends.clear();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::int32_t x = columns[i];
    if (i + 1 < columns.size() && columns[i + 1] == x) {
      ++i;
    } else if (!ends.empty() && ends.back() == x) {
      ends.back() = x + 1;
    } else {
      ends.push_back(x);
      ends.push_back(x + 1);
    }
  }
}

}  // namespace

void require_within_limit(std::size_t count) {
  constexpr std::size_t most = 10'000'000;
  if (count > most) throw Error(fmt::format("the mask has more than the limit of {} runs or edge pixels", most));
}

void append_runs_of_flips(std::span<const Flip> flips, std::vector<Run>& runs) {
  if (flips.empty()) return;
  const auto [highest, lowest] = std::ranges::minmax(flips, {}, &Flip::y);
  const std::int32_t top = highest.y;

  // A counting sort by row. Filling a row moves its cursor from its start to its end.
  std::vector<std::size_t> cursors(lowest.y - top + 2);
  for (const Flip& flip : flips) ++cursors[flip.y - top + 1];
  std::partial_sum(cursors.begin(), cursors.end(), cursors.begin());
  std::vector<std::int32_t> columns(flips.size());
  for (const Flip& flip : flips) columns[cursors[flip.y - top]++] = flip.x;

  std::vector<std::int32_t> row;
  std::vector<std::int32_t> row_above;
  std::vector<std::int32_t> changes;
  std::size_t begin = 0;
  for (std::int32_t y = top; y < lowest.y; ++y) {
    const std::size_t end = cursors[y - top];
    if (begin < end) {
      find_stretches(std::span(columns).subspan(begin, end - begin), changes);
      row.swap(row_above);
      row.clear();
      std::ranges::set_symmetric_difference(row_above, changes, std::back_inserter(row));
    }
    require_within_limit(runs.size() + row.size() / 2);
    for (std::size_t i = 0; i + 1 < row.size(); i += 2) runs.push_back({y, row[i], row[i + 1]});
    begin = end;
  }
}

}  // namespace velours::mask
