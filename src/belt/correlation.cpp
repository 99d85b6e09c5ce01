#include "belt/correlation.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace velours::belt {
namespace {

constexpr std::size_t most_peaks = 3;
constexpr double least_correlation = 0.3;
constexpr int least_overlap = FrameSignature::cell_count / 8;

/// A weighted texture in 16-bit integers, which multiply fastest and sum alike on every processor.
class Quantised {
 public:
  Quantised(const Grid& texture, const Grid& weights) {
    constexpr float greatest = 1000;  // so that the sum of all squares fits in 32 bits
    float peak = 1e-6F;
    for (std::size_t cell = 0; cell < texture.size(); ++cell)
      peak = std::max(peak, std::abs(texture[cell] * weights[cell]));
    for (int y = 0; y < rows; ++y) {
      for (int x = 0, in_row = 0; x < columns; ++x) {
        const int cell = y * columns + x;
        const auto value = static_cast<std::int16_t>(texture[cell] * weights[cell] * (greatest / peak));
        padded_[y][columns + x] = value;
        in_row += value * value;
        summed_squares_[y + 1][x + 1] = summed_squares_[y][x + 1] + in_row;
      }
    }
  }

  /// There is a row's length of zeros on either side.
  [[nodiscard]] const std::int16_t* row(int y) const { return &padded_[y][columns]; }

  /// Of the cells that are still in the frame after a shift.
  [[nodiscard]] double energy(int dx, int dy) const {
    const auto& top = summed_squares_[std::max(-dy, 0)];
    const auto& bottom = summed_squares_[std::min(rows - dy, rows)];
    const int left = std::max(-dx, 0);
    const int right = std::min(columns - dx, columns);
    return (bottom[right] - top[right]) - (bottom[left] - top[left]);
  }

 private:
  std::array<std::array<std::int16_t, std::size_t{3} * columns>, rows> padded_ = {};
  std::array<std::array<int, columns + 1>, rows + 1> summed_squares_ = {};
};

int product(const Quantised& before, const Quantised& after, int dx, int dy) {
  int sum = 0;
  for (int y = std::max(dy, 0); y < std::min(rows + dy, rows); ++y) {
    const std::int16_t* earlier = before.row(y - dy) - dx;
    const std::int16_t* later = after.row(y);
    for (int x = 0; x < columns; ++x) sum += earlier[x] * later[x];
  }
  return sum;
}

/// A score for each shift, with a border of zeros.
class Surface {
 public:
  float& at(int dx, int dy) { return scores_[rows + dy][columns + dx]; }

  bool has_peak_at(int dx, int dy) {
    for (int y = dy - 1; y <= dy + 1; ++y) {
      if (std::max({at(dx - 1, y), at(dx, y), at(dx + 1, y)}) > at(dx, dy)) return false;
    }
    return true;
  }

 private:
  std::array<std::array<float, 2 * columns + 1>, 2 * rows + 1> scores_ = {};
};

}  // namespace

std::vector<Point> correlation_peaks(const Grid& before, const Grid& after, const Grid& weights) {
  const Quantised earlier(before, weights);
  const Quantised later(after, weights);
  const double whole_energy = std::sqrt(earlier.energy(0, 0) * later.energy(0, 0));
  Surface surface;
  std::vector<std::pair<int, int>> peaks;
  for (int dy = 1 - rows; dy < rows; ++dy) {
    for (int dx = 1 - columns; dx < columns; ++dx) {
      if ((columns - std::abs(dx)) * (rows - std::abs(dy)) < least_overlap) continue;
      const double shared = product(earlier, later, dx, dy);
      const double squared_energy = earlier.energy(dx, dy) * later.energy(-dx, -dy);
      if (shared <= 0 || shared * shared < least_correlation * least_correlation * squared_energy) continue;
      // The less of the pictures a shift compares, the more easily they agree by chance.
      const double energy = std::sqrt(squared_energy);
      surface.at(dx, dy) = static_cast<float>(shared / energy * std::sqrt(std::sqrt(energy / whole_energy)));
      peaks.emplace_back(dx, dy);
    }
  }
  std::erase_if(peaks, [&](auto shift) { return !surface.has_peak_at(shift.first, shift.second); });
  std::ranges::stable_sort(peaks, std::greater(), [&](auto shift) { return surface.at(shift.first, shift.second); });
  peaks.resize(std::min(peaks.size(), most_peaks));
  std::vector<Point> shifts;
  shifts.reserve(peaks.size());
  for (const auto& [dx, dy] : peaks)
    shifts.push_back({static_cast<double>(dx) / columns, static_cast<double>(dy) / rows});
  return shifts;
}

}  // namespace velours::belt
