#include "belt/alignment.hpp"

#include <algorithm>
#include <vector>

namespace velours::belt {
namespace {

/// The shift and the tilt.
constexpr int unknowns = 4;
using Vector = std::array<double, unknowns>;

/// A cell of the later photo, and the place in the earlier one that the belt has brought there.
struct Pair {
  Point here;
  Point there;
  double later = 0;
  double earlier = 0;
  Point gradient;
  double weight = 0;
};

/// The outermost cells are left out: their texture depends on what lies beyond the frame.
std::vector<Pair> pair_up(const Grid& before, const Grid& after, const Grid& weights, const Alignment& motion) {
  std::vector<Pair> pairs;
  pairs.reserve(after.size());
  for (int y = 1; y < rows - 1; ++y) {
    for (int x = 1; x < columns - 1; ++x) {
      const int cell = y * columns + x;
      const Point here = centre_of_cell(x, y);
      const Point there = motion.perspective.moved(here, -1 * motion.shift);
      const std::optional<Bilinear> found = Bilinear::at(there, /*border=*/1);
      if (!found) continue;
      const Bilinear& at = *found;
      const auto slope = [&](int step) {
        return (after[cell + step] - after[cell - step] + at(before, step) - at(before, -step)) / 4;
      };
      pairs.push_back({here,
                       there,
                       after[cell],
                       at(before),
                       {slope(1) * columns, slope(columns) * rows},
                       weights[cell] * at(weights)});
    }
  }
  return pairs;
}

struct Moments {
  double earlier = 0;
  double later = 0;
  double shared = 0;
  double squared_energies = 0;
  double change = 0;  ///< The mean weight of what agrees.

  explicit Moments(const std::vector<Pair>& pairs) {
    for (const Pair& pair : pairs) {
      earlier += pair.weight * pair.earlier * pair.earlier;
      later += pair.weight * pair.later * pair.later;
      const double product = pair.weight * pair.earlier * pair.later;
      shared += product;
      squared_energies += product * product;
      change += product * pair.weight;
    }
    change = shared > 0 ? std::clamp(change / shared, 0.0, 1.0) : 0;
  }

  [[nodiscard]] double correlation() const { return shared > 0 ? shared / std::sqrt(earlier * later) : 0; }
  [[nodiscard]] double cells() const { return shared > 0 ? shared * shared / squared_energies : 0; }
};

/// From 1 for a texture with edges in all directions, to 0 for straight lines, which agree under any shift along them.
/// It is read from the structure tensor.
double roundness(const std::vector<Pair>& pairs) {
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (const Pair& pair : pairs) {
    const Point slope{pair.gradient.x / columns, pair.gradient.y / rows};
    xx += pair.weight * slope.x * slope.x;
    xy += pair.weight * slope.x * slope.y;
    yy += pair.weight * slope.y * slope.y;
  }
  return xx + yy > 0 ? 4 * (xx * yy - xy * xy) / ((xx + yy) * (xx + yy)) : 0;
}

/// The normal equations of a least-squares problem.
class LeastSquares {
 public:
  void add(const Vector& slopes, double target, double weight) {
    for (int i = 0; i < unknowns; ++i) {
      for (int j = 0; j < unknowns; ++j) matrix_[i][j] += weight * slopes[i] * slopes[j];
      right_[i] += weight * slopes[i] * target;
    }
  }

  /// By Gauss-Jordan elimination. The matrix must be positive definite.
  Vector solve() && {
    for (int pivot = 0; pivot < unknowns; ++pivot) {
      for (int i = 0; i < unknowns; ++i) {
        if (i == pivot) continue;
        const double factor = matrix_[i][pivot] / matrix_[pivot][pivot];
        for (int j = 0; j < unknowns; ++j) matrix_[i][j] -= factor * matrix_[pivot][j];
        right_[i] -= factor * right_[pivot];
      }
    }
    for (int i = 0; i < unknowns; ++i) right_[i] /= matrix_[i][i];
    return right_;
  }

 private:
  std::array<Vector, unknowns> matrix_ = {};
  Vector right_ = {};
};

/// One step of Gauss and Newton. The tilt is drawn towards `usual_tilt`, the more so the less the pictures tell.
Vector correction(const std::vector<Pair>& pairs, const Moments& moments, Point tilt, Point usual_tilt) {
  const double gain = std::sqrt(moments.later / moments.earlier);
  const double variance = 2 * (1.05 - moments.correlation()) * moments.later / moments.cells();
  LeastSquares problem;
  for (const auto& [here, there, later, earlier, gradient, weight] : pairs) {
    const Point by_tilt = dot(gradient, there) * there - dot(gradient, here) * here;
    const double residual = later - gain * earlier;
    // Cauchy's weight, against objects that roll and the edges of what is fixed.
    problem.add({-gradient.x, -gradient.y, by_tilt.x, by_tilt.y}, residual,
                weight / (variance + residual * residual / 4));
  }
  constexpr double shift_precision = 100;
  constexpr double tilt_precision = 400;
  problem.add({1, 0, 0, 0}, 0, shift_precision);
  problem.add({0, 1, 0, 0}, 0, shift_precision);
  problem.add({0, 0, 1, 0}, usual_tilt.x - tilt.x, tilt_precision);
  problem.add({0, 0, 0, 1}, usual_tilt.y - tilt.y, tilt_precision);
  return std::move(problem).solve();
}

}  // namespace

double Alignment::evidence() const { return std::atanh(std::min(correlation, 0.995)) * std::sqrt(cells); }

Alignment align(const Grid& before, const Grid& after, const Grid& weights, const Alignment& start) {
  constexpr int most_steps = 10;
  constexpr double settled = 0.02 / columns;
  constexpr double steepest = 0.6;
  Alignment found = start;
  for (int step = 0;; ++step) {
    const std::vector<Pair> pairs = pair_up(before, after, weights, found);
    const Moments moments(pairs);
    const double gained = moments.correlation() - found.correlation;
    found.correlation = moments.correlation();
    // Two rails agree with each other, and the weights alone would not matter to their correlation.
    found.cells = moments.cells() * std::min(2 * moments.change, 1.0) * std::clamp(1.5 * roundness(pairs), 0.0, 1.0);
    const bool is_hopeless = found.correlation < 0.2 || (found.correlation < 0.6 && gained < 0.03);
    if (step == most_steps || is_hopeless) return found;

    Point& tilt = found.perspective.tilt;
    const auto [dx, dy, tilt_x, tilt_y] = correction(pairs, moments, tilt, start.perspective.tilt);
    found.shift = found.shift + Point{dx, dy};
    tilt = {std::clamp(tilt.x + tilt_x, -steepest, steepest), std::clamp(tilt.y + tilt_y, -steepest, steepest)};
    if (length({dx, dy}) + length(found.shift) * length({tilt_x, tilt_y}) < settled) return found;
  }
}

}  // namespace velours::belt
