#include "data/interval.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace velours {
namespace {

double square(double value) { return value * value; }

/// How many neighbouring photos say as much as one independent photo. `series` has a mean of 0.
double memory_of(const std::vector<double>& series, std::ptrdiff_t longest_lag) {
  const auto covariance = [&](std::ptrdiff_t lag) {
    return std::inner_product(series.begin() + lag, series.end(), series.begin(), 0.0);
  };
  const double variance = covariance(0);
  if (variance == 0 || series.size() < 2) return 1;
  const auto count = static_cast<double>(series.size());

  double summed = 1;
  for (std::ptrdiff_t lag = 1; lag < std::min(longest_lag, std::ssize(series)); ++lag) {
    const double correlation = covariance(lag) / variance;
    if (correlation <= 0) break;
    summed += 2 * correlation;
  }
  // A short series hides some of its memory in its own mean, so both estimates are corrected upwards.
  const double seen = covariance(1) / variance;
  const double first = std::clamp(seen + (1 + 4 * seen) / count, 0.0, 0.99);
  const double corrected = std::min((1 + first) / (1 - first), summed / std::max(1 - 4 * summed / count, 1e-9));
  // What lasts longer than this is no chance but the lot's own course, which the photos follow from start to end.
  constexpr double longest = 50;
  return std::min({count, longest, std::max(summed, corrected)});
}

/// One end of Wilson's score interval. `z` is negative for the lower one.
double wilson(double share, double draws, double z) {
  const double pull = square(z) / draws;
  return (share + pull / 2 + z * std::sqrt(share * (1 - share) / draws + pull / (4 * draws))) / (1 + pull);
}

}  // namespace

Estimate Estimate::of(std::span<const Observation> photos) {
  Observation sum;
  for (const Observation& photo : photos) {
    sum = {sum.part + photo.part, sum.whole + photo.whole, sum.part_squares + photo.part_squares,
           sum.whole_squares + photo.whole_squares, sum.found + photo.found};
  }
  const auto count = static_cast<double>(photos.size());
  const double share = sum.part / sum.whole;

  std::vector<double> residuals;
  std::vector<double> loads;
  for (const Observation& photo : photos) {
    residuals.push_back(photo.part - share * photo.whole);
    loads.push_back(photo.found - sum.found / count);
  }
  // Photos that happen to agree do not make their objects any less a matter of chance.
  const double between_photos =
      std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0) * count / std::max(count - 1, 1.0);
  const double between_objects =
      sum.part_squares * square(1 - share) + (sum.whole_squares - sum.part_squares) * square(share);
  const double memory = memory_of(residuals, 500);
  const double variance = memory * std::max(between_photos, between_objects);

  // What one draw weighs. A class that was hardly seen cannot tell, so a few objects of the usual size are mixed in.
  constexpr double borrowed_objects = 5;
  const double usual_object = std::max(sum.whole_squares / sum.whole, 0.05 * sum.whole / count);
  const double draw = (variance + borrowed_objects * memory_of(loads, 16) * square(usual_object)) /
                      (sum.whole * share * (1 - share) + borrowed_objects * usual_object);
  return {share, sum.whole / draw, count / memory};
}

Interval Estimate::interval(double times) const {
  if (share > 0.5) {
    const Interval others = Estimate{1 - share, draws, independent_photos}.interval(times);
    return {1 - others.high, 1 - others.low};
  }
  // Student's t, as a series in the degrees of freedom. The objects are worth a few of them.
  const double freedom = independent_photos * times + 2;
  const double z = 1.96 + 2.372 / freedom + 2.823 / square(freedom) + 2.556 / std::pow(freedom, 3);
  // Objects vary in size, which skews a rare share more than a count: so half a draw less, and one more.
  const double size = draws * times;
  const double least = share - (1 - share) / (2 * size);
  const double most = share + (1 - share) / size;
  return {least > 0 ? std::max(wilson(least, size, -z), 0.0) : 0, most < 1 ? std::min(wilson(most, size, z), 1.0) : 1};
}

}  // namespace velours
