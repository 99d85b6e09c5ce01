#include "mask/overlap.hpp"

#include <limits>

#include "mask/sizes.hpp"

namespace velours {
namespace {

std::int32_t shared_length(std::int32_t a0, std::int32_t a1, std::int32_t b0, std::int32_t b1) {
  return std::max(std::min(a1, b1) - std::max(a0, b0), 0);
}

std::int64_t shared_area(std::span<const Run> a, std::span<const Run> b) {
  std::int64_t area = 0;
  mask::for_each_shared_run(a, b, [&](Run run) { area += run.x1 - run.x0; });
  return area;
}

std::vector<mask::RowProfile> profiles_of(std::span<const Mask> masks, Size size) {
  for (const Mask& each : masks) mask::require_same_size(size, each.size());
  return {masks.begin(), masks.end()};
}

}  // namespace

namespace mask {

RowProfile::RowProfile(const Mask& mask)
    : area_(mask.area()), bounds_(mask.bounds()), first_x0_(bounds_.height()), first_x1_(bounds_.height()) {
  int previous_y = -1;
  for (const Run& run : mask.runs()) {
    if (run.y == previous_y) {
      later_runs_.push_back(run);
    } else {
      first_x0_[run.y - bounds_.y0] = run.x0;
      first_x1_[run.y - bounds_.y0] = run.x1;
    }
    previous_y = run.y;
  }
}

std::int64_t RowProfile::overlap_area(const RowProfile& other) const {
  const Rect window = common_part(bounds_, other.bounds_);
  if (window.empty()) return 0;
  const auto ours = in_rows(later_runs_, window);
  const auto theirs = in_rows(other.later_runs_, window);
  return overlap_of_first_runs(other, window) + overlap_of_first_runs(theirs) + other.overlap_of_first_runs(ours) +
         shared_area(ours, theirs);
}

std::int64_t RowProfile::overlap_of_first_runs(const RowProfile& other, Rect window) const {
  const std::int32_t* a0 = &first_x0_[window.y0 - bounds_.y0];
  const std::int32_t* a1 = &first_x1_[window.y0 - bounds_.y0];
  const std::int32_t* b0 = &other.first_x0_[window.y0 - other.bounds_.y0];
  const std::int32_t* b1 = &other.first_x1_[window.y0 - other.bounds_.y0];
  // Sums of 32 bits fill a vector register twice as well, and this many rows cannot overflow one.
  constexpr int block_rows = std::numeric_limits<std::int32_t>::max() / Mask::max_side;
  std::int64_t area = 0;
  for (int begin = 0; begin < window.height(); begin += block_rows) {
    const int end = std::min(begin + block_rows, window.height());
    std::int32_t block_area = 0;
    for (int row = begin; row < end; ++row) block_area += shared_length(a0[row], a1[row], b0[row], b1[row]);
    area += block_area;
  }
  return area;
}

std::int64_t RowProfile::overlap_of_first_runs(std::span<const Run> runs) const {
  std::int64_t area = 0;
  for (const Run& run : runs) {
    area += shared_length(first_x0_[run.y - bounds_.y0], first_x1_[run.y - bounds_.y0], run.x0, run.x1);
  }
  return area;
}

}  // namespace mask

std::int64_t overlap_area(const Mask& a, const Mask& b) {
  mask::require_same_size(a.size(), b.size());
  const Rect window = mask::common_part(a.bounds(), b.bounds());
  return window.empty() ? 0 : shared_area(mask::in_rows(a.runs(), window), mask::in_rows(b.runs(), window));
}

double iou(const Mask& a, const Mask& b) { return mask::iou_of(overlap_area(a, b), a.area(), b.area()); }

std::vector<double> iou_matrix(std::span<const Mask> rows, std::span<const Mask> columns) {
  std::vector<double> matrix(rows.size() * columns.size());
  if (matrix.empty()) return matrix;

  const bool symmetric = rows.data() == columns.data() && rows.size() == columns.size();
  const auto row_profiles = profiles_of(rows, rows.front().size());
  const auto distinct_profiles = profiles_of(symmetric ? columns.first(0) : columns, rows.front().size());
  const auto& column_profiles = symmetric ? row_profiles : distinct_profiles;

  for (std::size_t i = 0; i < rows.size(); ++i) {
    const mask::RowProfile& a = row_profiles[i];
    for (std::size_t j = symmetric ? i : 0; j < columns.size(); ++j) {
      const mask::RowProfile& b = column_profiles[j];
      if (mask::common_part(a.bounds(), b.bounds()).empty()) continue;
      const double value = mask::iou_of(a.overlap_area(b), a.area(), b.area());
      matrix[i * columns.size() + j] = value;
      if (symmetric) matrix[j * columns.size() + i] = value;
    }
  }
  return matrix;
}

}  // namespace velours
