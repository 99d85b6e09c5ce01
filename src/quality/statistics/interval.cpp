#include "quality/statistics/interval.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace velours {
namespace {

using Observations = std::span<const Observation>;
using Values = std::vector<double>;

double square(double value) { return value * value; }
double count_of(const auto& range) { return static_cast<double>(std::ranges::size(range)); }
double sum_of_squares(const Values& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

/// The lower one of two.
double median_of(Values values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Gaps are often exact multiples of one another, and rounding in another unit must not tip the comparison.
bool exceeds(double gap, double bound) { return gap > 1.0001 * bound; }

/// Cuts before each photo whose index `starts_part`.
std::vector<Observations> split_where(Observations photos, auto starts_part) {
  std::vector<Observations> parts;
  for (std::size_t first = 0, i = 1; i <= photos.size(); ++i) {
    if (i < photos.size() && !starts_part(i)) continue;
    parts.push_back(photos.subspan(first, i - first));
    first = i;
  }
  return parts;
}

/// Stretches of one camera in which the distance from each photo to the next is known.
std::vector<Observations> sequences_of(Observations photos) {
  return split_where(photos, [&](std::size_t i) {
    const Observation& before = photos[i - 1];
    const double gap = photos[i].position - before.position;
    return photos[i].camera != before.camera || !photos[i].in_order || !before.in_order || !std::isfinite(gap) ||
           gap < 0;
  });
}

/// Cuts a sequence at its pauses: gaps far longer than the usual one, and than one beside them.
std::vector<Observations> runs_of(Observations sequence) {
  if (sequence.size() < 3) return {sequence};
  Values gaps;
  for (std::size_t i = 1; i < sequence.size(); ++i) gaps.push_back(sequence[i].position - sequence[i - 1].position);
  const double usual = median_of(gaps);
  return split_where(sequence, [&](std::size_t i) {
    const double gap = gaps[i - 1];
    const double beside = std::min(i > 1 ? gaps[i - 2] : gap, i < gaps.size() ? gaps[i] : gap);
    return exceeds(gap, 10 * std::max(usual, beside));
  });
}

/// The time from a run's first photo to its last, summed over the runs.
double duration_of(const std::vector<Observations>& runs) {
  double duration = 0;
  for (const Observations run : runs) duration += run.back().position - run.front().position;
  return duration;
}

/// The variogram of the belt's load, over its sill: near 0 if photos `lag` apart show the same objects, and 1 if they
/// show others, or if the load does not tell.
double novelty(Observations sequence, std::size_t lag) {
  double mean = 0;
  for (const Observation& photo : sequence) mean += photo.found / count_of(sequence);
  double sill = 0;
  double semivariance = 0;
  for (std::size_t i = 0; i < sequence.size(); ++i) {
    sill += square(sequence[i].found - mean);
    if (i >= lag) semivariance += square(sequence[i].found - sequence[i - lag].found) / 2;
  }
  return sill > square(1e-6 * mean) * count_of(sequence) ? std::min(semivariance / sill, 1.0) : 1;
}

/// Whether the belt may have run on during the pauses. Otherwise they are nights and breaks, and no part of the lot.
bool are_bursts(Observations sequence, const std::vector<Observations>& runs) {
  if (count_of(std::ranges::max(runs, {}, &Observations::size)) > 0.75 * count_of(sequence)) return false;
  Values pauses;
  for (std::size_t i = 1; i < runs.size(); ++i)
    pauses.push_back(runs[i].front().position - runs[i - 1].back().position);
  const double pause = median_of(pauses);
  const double run = duration_of(runs) / count_of(runs);
  const bool mostly_paused = runs.size() > 2 && exceeds(pause, 5 * run);
  const std::size_t tenth_of_a_run = std::max<std::size_t>(sequence.size() / runs.size() / 10, 1);
  return mostly_paused || (exceeds(pause, run) && novelty(sequence, tenth_of_a_run) < 0.5);
}

/// The variance of the sum of evenly spaced values, from their second differences, which leave out a trend.
double systematic_variance(const Values& values) {
  double squares = 0;
  // The ends are joined, since it is chance where the first and the last photo fall.
  double before = values[values.size() - 2];
  double middle = values.back();
  for (const double after : values) {
    squares += square(after - 2 * middle + before);
    before = std::exchange(middle, after);
  }
  return squares / 6;
}

/// How the photos sample the belt, and their residuals `part - share * whole`, whose sum is the estimate's error.
class SamplingDesign {
 public:
  SamplingDesign(Observations photos, double share) : share_(share) {
    const std::vector<Observations> sequences = sequences_of(photos);
    // A short clip or two do not turn a lot that was photographed throughout into one of bursts.
    double in_bursts = 0;
    for (const Observations sequence : sequences)
      in_bursts += are_bursts(sequence, runs_of(sequence)) ? count_of(sequence) : 0;
    const bool has_bursts = in_bursts > 0.1 * count_of(photos);

    for (const Observations sequence : sequences) {
      const std::vector<Observations> runs = runs_of(sequence);
      if (has_bursts && are_bursts(sequence, runs)) {
        add_bursts(runs, 1 / novelty(sequence, 1));
      } else if (sequence.size() > 2 && duration_of(runs) > 0) {
        add_spaced(runs);
      } else {
        add_scattered(sequence);
      }
    }
  }

  /// Photos with material, a burst counting as one.
  [[nodiscard]] double units() const { return units_; }

  /// The material that bursts show more than once.
  [[nodiscard]] double repeated() const { return repeated_; }

  /// The error's variance if the units were drawn at random.
  [[nodiscard]] double random_variance() const { return bessel() * (scattered_squares_ + sum_of_squares(spaced_)); }

  /// The error's variance as they were drawn.
  [[nodiscard]] double variance() const { return bessel() * (scattered_squares_ + spaced_variance()); }

 private:
  [[nodiscard]] double residual(const Observation& photo) const { return photo.part - share_ * photo.whole; }
  [[nodiscard]] double bessel() const { return units_ / std::max(units_ - 1, 1.0); }

  void add_scattered(Observations photos) {
    for (const Observation& photo : photos) {
      scattered_squares_ += square(residual(photo));
      units_ += photo.whole > 0;
    }
  }

  /// An object shows in `sightings` photos of its burst.
  void add_bursts(const std::vector<Observations>& bursts, double sightings) {
    for (const Observations burst : bursts) {
      Observation sum;
      for (const Observation& photo : burst) sum += photo;
      add_scattered({&sum, 1});
      repeated_ += (std::min(sightings, count_of(burst)) - 1) * sum.whole;
    }
  }

  void add_spaced(const std::vector<Observations>& runs) {
    double gaps = 0;
    for (const Observations run : runs) gaps += count_of(run) - 1;
    const double step = duration_of(runs) / gaps;
    double excess_squares = 0;
    double drift = 0;  // From an even grid, in steps.
    double drift_squares = 0;
    for (const Observations run : runs) {
      for (std::size_t i = 0; i < run.size(); ++i) {
        spaced_.push_back(residual(run[i]));
        units_ += run[i].whole > 0;
        if (i == 0) continue;
        const double excess = (run[i].position - run[i - 1].position) / step - 1;
        excess_squares += square(excess);
        drift += excess;
        drift_squares += square(drift);
        imbalance_ += excess * (residual(run[i - 1]) + residual(run[i])) / 2;
      }
    }
    // Gaps that differ while the photos keep well within half a step of the grid are only jitter.
    gap_squares_ += excess_squares * std::min(drift_squares / gaps / square(0.5), 1.0);
    gap_freedom_ += gaps - 1;
  }

  [[nodiscard]] double spaced_variance() const {
    if (spaced_.empty()) return 0;
    const double random = sum_of_squares(spaced_);
    const double even = std::min(systematic_variance(spaced_), random);
    // The gaps' squared coefficient of variation: 0 for even ones, and for random ones the part of the frames left out,
    // which is the finite population correction.
    const double irregularity = gap_freedom_ > 0 ? std::min(gap_squares_ / gap_freedom_, 1.0) : 1;
    return std::max(irregularity * random, even + square(imbalance_));
  }

  double share_;
  double units_ = 0;
  double repeated_ = 0;
  double scattered_squares_ = 0;  ///< Of the residuals of bursts, and of photos whose spacing is unknown.
  Values spaced_;                 ///< The residuals of the other photos.
  double gap_squares_ = 0;
  double gap_freedom_ = 0;
  double imbalance_ = 0;  ///< Their sum if each is weighted by the belt that it stands for, less their plain sum.
};

/// One end of Wilson's score interval. `z` is negative for the lower one.
double wilson(double share, double draws, double z) {
  const double pull = square(z) / draws;
  return (share + pull / 2 + z * std::sqrt(share * (1 - share) / draws + pull / (4 * draws))) / (1 + pull);
}

Interval sampling_interval(double share, double draws, double photos) {
  if (share > 0.5) {
    const Interval others = sampling_interval(1 - share, draws, photos);
    return {1 - others.high, 1 - others.low};
  }
  // The objects are worth a few degrees of freedom.
  const double z = student_t(photos + 1);
  // Objects vary in size, which skews a rare share more than a count: so up to one draw less, and two more.
  const double least = share - (1 - share) / (draws + 6);
  const double most = share + 2 * (1 - share) / draws;
  return {least > 0 ? wilson(least, draws, -z) : 0, most < 1 ? wilson(most, draws, z) : 1};
}

}  // namespace

Observation& Observation::operator+=(const Observation& next) {
  part += next.part;
  whole += next.whole;
  part_squares += next.part_squares;
  whole_squares += next.whole_squares;
  found += next.found;
  return *this;
}

Estimate Estimate::of(std::span<const Observation> photos, double heaviness) {
  Observation sum;
  double filled_photos = 0;
  for (const Observation& photo : photos) {
    sum += photo;
    filled_photos += photo.whole > 0;
  }
  const double share = sum.part / sum.whole;
  const SamplingDesign design(photos, share);
  const double sightings = 1 + design.repeated() / sum.whole;
  // Under `rest` there may be no objects to tell their size.
  const double usual_object =
      heaviness * sightings * std::max(sum.whole_squares / sum.whole, 0.05 * sum.whole / filled_photos);
  if (share <= 0 || share >= 1) return {share, sum.whole / usual_object, design.units()};

  // Photos that happen to agree do not make their objects any less a matter of chance. Objects that cannot lie on one
  // another do vary less than independent ones, hence the fraction.
  const double other_squares = std::max(sum.whole_squares - sum.part_squares, 0.0);
  const double between_objects =
      0.55 * sightings * (sum.part_squares * square(1 - share) + other_squares * square(share));
  const double missing = std::max(between_objects - design.random_variance(), 0.0);
  // A few photos can look smooth by chance, or fall into step with the belt's own rhythm, and nothing in them shows it.
  // For very few, Student's t is margin enough.
  const double margin = std::min({square(25 / filled_photos), 1.25, filled_photos / 16}) * design.random_variance();
  const double variance = design.variance() + missing + margin;
  const double random_variance = design.random_variance() + missing;
  const double design_effect = variance < random_variance ? variance / random_variance : 1;

  // What one draw weighs. A class that was hardly seen cannot tell, so objects of the usual size are mixed in.
  constexpr double borrowed_objects = 2;
  const auto objects = [&](double amount, double squares) {
    return squares > 0 ? std::min(square(amount) / squares, design.units()) : design.units();
  };
  const double own_objects =
      std::min(objects(sum.part, sum.part_squares), objects(sum.whole - sum.part, other_squares));
  const double own_draw = variance / (sum.whole * share * (1 - share));
  const double draw =
      (own_objects * own_draw + borrowed_objects * design_effect * usual_object) / (own_objects + borrowed_objects);
  return {share, sum.whole / draw, design.units()};
}

// A series in the degrees of freedom.
double student_t(double freedom) {
  return 1.96 + 2.372 / freedom + 2.823 / square(freedom) + 2.556 / std::pow(freedom, 3);
}

Interval Estimate::interval(double times) const {
  const auto [low, high] =
      with_errors ? *with_errors : sampling_interval(share, draws * times, independent_photos * times);
  const auto stretched = [](double end, double factor) { return factor * end / (1 + (factor - 1) * end); };
  return {stretched(low, stretch.low), stretched(high, stretch.high)};
}

}  // namespace velours
