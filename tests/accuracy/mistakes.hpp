// Simulated models, and how often intervals hold the truth.
#pragma once

#include <fmt/format.h>

#include <random>

#include "quality/statistics/interval.hpp"

namespace velours::test {

/// The class that simulations add: 1% of the area, made of objects of the others.
constexpr std::size_t rare = 4;
constexpr std::size_t class_count = 5;
constexpr std::size_t nothing = class_count;
inline const std::vector<std::string> class_names{"rigid_plastic", "cardboard", "metal", "soft_plastic", "rare"};

class Dice {
 public:
  explicit Dice(std::uint32_t seed) : engine_(seed * 2654435761U + 1) {}

  double uniform() { return static_cast<double>(engine_()) / 0x1p32; }
  std::size_t below(std::size_t count) { return engine_() % count; }

  /// So many of the numbers below `count`.
  std::vector<std::size_t> draw(std::size_t some, std::size_t count) {
    std::vector<std::size_t> numbers(count);
    for (std::size_t i = 0; i < count; ++i) numbers[i] = i;
    for (std::size_t i = 0; i < some; ++i) std::swap(numbers[i], numbers[i + below(count - i)]);
    numbers.resize(some);
    return numbers;
  }

 private:
  std::mt19937 engine_;
};

/// Each rate is for the common classes. The rare one, and soft plastic, fare twice as badly.
struct Model {
  std::string name;
  double misses = 0;
  double invents = 0;
  double confuses = 0;
  double shrinks = 0;  ///< Negative for outlines that are too large.
  /// What it draws the class of an invented or confused object from.
  std::vector<std::size_t> wrong_classes = {0, 1, 2, 3, 4};

  /// The class that it gives an object, or `nothing`.
  [[nodiscard]] std::size_t class_for(std::size_t truth, Dice& dice) const {
    if (dice.uniform() < hardness(truth) * misses) return nothing;
    // Mostly for the commonest class.
    std::size_t other = dice.uniform() < 0.5 ? 1 : wrong_class(dice);
    while (other == truth) other = wrong_class(dice);
    return dice.uniform() < hardness(truth) * confuses ? other : truth;
  }

  [[nodiscard]] std::size_t wrong_class(Dice& dice) const { return wrong_classes[dice.below(wrong_classes.size())]; }

  /// What is left of an object's area.
  [[nodiscard]] double part_of(std::size_t truth, Dice& dice) const {
    return 1 - hardness(truth) * shrinks * (0.5 + dice.uniform());
  }

  static double hardness(std::size_t truth) { return truth >= 3 ? 2 : 1; }
};

inline const std::vector<Model> models{{"errs a little", 0.01, 0.01, 0.01, 0.02},
                                       {"misses", 0.35},
                                       {"invents", 0, 0.3},
                                       {"confuses", 0, 0, 0.2},
                                       {"shrinks", 0, 0, 0, 0.25},
                                       {"overshoots", 0, 0, 0, -0.2},
                                       {"does all four", 0.2, 0.15, 0.1, 0.15}};

struct Coverage {
  void add(Interval interval, double truth) {
    ++trials;
    too_low += interval.high < truth ? 1 : 0;
    too_high += interval.low > truth ? 1 : 0;
    width += interval.high - interval.low;
  }

  [[nodiscard]] double held() const { return 1 - (too_low + too_high) / trials; }
  /// Against an upper limit that the lot is only just over, or a lower one that it is only just under.
  [[nodiscard]] double false_passes() const { return std::max(too_low, too_high) / trials; }

  double trials = 0;
  double too_low = 0;
  double too_high = 0;
  double width = 0;
};

/// The worst figures over a set of cases, for docs/measurements.md.
struct WorstCase {
  void add(const Coverage& coverage) {
    held = std::min(held, coverage.held());
    false_passes = std::max(false_passes, coverage.false_passes());
  }

  [[nodiscard]] std::string text() const {
    return fmt::format("held {:.1f}%, false passes {:.1f}%", 100 * held, 100 * false_passes);
  }

  double held = 1;
  double false_passes = 0;
};

}  // namespace velours::test
