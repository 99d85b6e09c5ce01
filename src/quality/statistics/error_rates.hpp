// From a model's figures to the true ones, by the rates at which it erred on other photos.
#pragma once

#include "quality/statistics/error_table.hpp"
#include "quality/statistics/interval.hpp"
#include "quality/statistics/shown.hpp"

namespace velours {

class ErrorRates {
 public:
  /// `skipped` is the part of an audit's photos whose errors are unknown. `audit_draws` is as in AuditError.
  ErrorRates(const Accuracy& accuracy, const TallyRules& rules, double skipped = 0, int audit_draws = 1);

  [[nodiscard]] bool is_labelled(std::size_t class_index) const { return by_area_.labelled[class_index] > 0; }

  /// By class: what the labelled photos hold, in frames or objects.
  [[nodiscard]] std::span<const double> labelled(Basis basis) const {
    return std::span(table(basis).labelled).first(class_count_);
  }
  /// What the model would find in those photos if they held these amounts instead.
  [[nodiscard]] std::vector<double> found_among(std::span<const double> amounts, Basis basis) const;

  /// By class: the true amounts that would give what is shown.
  [[nodiscard]] std::vector<double> corrected(const Shown& shown) const;

  /// By area, of the labelled classes.
  [[nodiscard]] std::map<std::size_t, double> recalls() const;

  /// What the model would make of one class's true amount, in one replicate.
  struct Flow {
    double amount = 0;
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
  /// Two sides, such as a class and all the others, with how much of each the model gives to either.
  struct Sides;

  [[nodiscard]] const ErrorTable& table(Basis basis) const { return basis == Basis::count ? by_count_ : by_area_; }
  /// What the lot has of that last class, in which false finds arise.
  [[nodiscard]] double uncounted(const Shown& shown) const;
  /// The true amounts, and then the uncounted one. Classes that the lot lacks are taken to be as in the labels.
  [[nodiscard]] std::vector<double> mix_of(const Shown& shown, std::span<const double> corrected) const;
  [[nodiscard]] Sides sides_of(const Shown& shown, std::span<const Flow> flows, const std::vector<bool>& is_own,
                               std::span<const double> rates) const;

  std::size_t class_count_;
  double sightings_per_object_;
  double skipped_;
  int audit_draws_;
  bool has_few_blocks_;
  ErrorTable by_area_;
  ErrorTable by_count_;
};

}  // namespace velours
