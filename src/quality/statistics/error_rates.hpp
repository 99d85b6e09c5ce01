// From a model's figures to the true ones, by the rates at which it erred on other photos.
#pragma once

#include "quality/statistics/accuracy.hpp"
#include "quality/statistics/interval.hpp"
#include "quality/statistics/shown.hpp"

namespace velours {

class ErrorRates {
 public:
  /// `skipped` is the part of an audit's photos whose errors are unknown. `audit_draws` is as in AuditError.
  ErrorRates(const Accuracy& accuracy, const TallyRules& rules, double skipped = 0, int audit_draws = 1);

  [[nodiscard]] bool is_labelled(std::size_t class_index) const { return by_area_.labelled[class_index] > 0; }

  /// By class: the true amounts that would give what is shown.
  [[nodiscard]] std::vector<double> corrected(const Shown& shown) const;

  /// By area, of the labelled classes.
  [[nodiscard]] std::map<std::size_t, double> recalls() const;

  /// What the model would make of one class's true amount, in one replicate.
  struct Flow {
    double kept = 0;
    double from = 0;  ///< To any class that counts.
    double to = 0;    ///< From any.
    double invented = 0;
  };
  /// For each replicate, one for each class and then their sum. With them, a class takes no walk through all pairs.
  using Flows = std::vector<std::vector<Flow>>;
  [[nodiscard]] Flows flows(const Shown& shown, std::span<const double> corrected) const;

  /// The upper end of the interval for these classes' share. `sampled` is their share by the model.
  [[nodiscard]] double upper_end(const Shown& shown, std::span<const double> corrected, const Flows& flows,
                                 Classes classes, Estimate sampled) const;

 private:
  /// A labelled class and a found one. All that does not count is one class, after the others.
  using Pair = std::pair<std::size_t, std::size_t>;

  /// By area or by count.
  struct Table {
    std::vector<Pair> pairs;
    std::vector<double> labelled;  ///< By class, in frames or objects.
    /// For each pair, the part of its labelled class that goes there: as measured, and then in each replicate.
    std::vector<std::vector<double>> rates;
  };

  /// Two sides, such as a class and all the others, with how much of each the model gives to either.
  struct Sides;

  [[nodiscard]] Table table_of(const Accuracy& accuracy, const TallyRules& rules, Basis basis) const;
  [[nodiscard]] const Table& table(Basis basis) const { return basis == Basis::count ? by_count_ : by_area_; }
  /// What the lot has of that last class, in which false finds arise.
  [[nodiscard]] double uncounted(const Shown& shown) const;
  /// The true amounts, and then the uncounted one. Classes that the lot lacks are taken to be as in the labels.
  [[nodiscard]] std::vector<double> mix_of(const Shown& shown, std::span<const double> corrected) const;
  [[nodiscard]] Sides sides_of(const Shown& shown, std::span<const double> mix, const std::vector<bool>& is_own,
                               std::span<const double> rates) const;

  std::size_t class_count_;
  double sightings_per_object_;
  double skipped_;
  int audit_draws_;
  bool has_few_blocks_;
  Table by_area_;
  Table by_count_;
};

}  // namespace velours
