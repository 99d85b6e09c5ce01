// Samples of a belt's frames, and how well their intervals hold its share.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "velours/composition.hpp"

namespace velours::test {

using Picks = std::vector<std::size_t>;

/// Even samples have starts all over the first step. Random ones take no frame twice.
inline std::vector<Picks> draw_samples(std::size_t frames, std::size_t photos, bool evenly, std::size_t count) {
  std::mt19937 random(1);
  std::vector<Picks> samples(count);
  for (std::size_t start = 0; Picks& picks : samples) {
    if (evenly) {
      for (std::size_t i = 0; i < photos; ++i) picks.push_back((i * count + start) * frames / (photos * count));
    } else {
      for (std::size_t i = 0; i < frames; ++i) {
        if (random() % (frames - i) < photos - picks.size()) picks.push_back(i);
      }
    }
    ++start;
  }
  return samples;
}

inline double quantile(std::vector<double> values, double part) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(std::ceil(part * static_cast<double>(values.size()))) - 1];
}

class IntervalScore {
 public:
  void add(double share, Interval interval, double truth) {
    held_ += interval.low <= truth && truth <= interval.high ? 1 : 0;
    errors_.push_back(std::abs(share - truth));
    widths_.push_back(interval.high - interval.low);
  }

  [[nodiscard]] double coverage() const { return held_ / static_cast<double>(errors_.size()); }
  /// The least constant for which `share ± constant` holds the truth in 95% of the samples.
  [[nodiscard]] double margin_in_hindsight() const { return quantile(errors_, 0.95); }
  [[nodiscard]] double width_ratio() const { return quantile(widths_, 0.5) / (2 * margin_in_hindsight()); }

 private:
  double held_ = 0;
  std::vector<double> errors_;
  std::vector<double> widths_;
};

}  // namespace velours::test
