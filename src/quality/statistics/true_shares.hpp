// A lot's shares with the model's errors allowed for. docs/accuracy.md has the methods.
#pragma once

#include <functional>

#include "quality/statistics/audit.hpp"
#include "quality/statistics/error_rates.hpp"

namespace velours {

/// For some photos with material, on one basis.
class TrueShares {
 public:
  /// `sampled` gives any classes' share by the model.
  TrueShares(const Series& series, const Samples& photos, Basis basis, std::function<Estimate(Classes)> sampled);
  TrueShares(const TrueShares&) = delete;
  TrueShares& operator=(const TrueShares&) = delete;

  [[nodiscard]] ModelCheck check() const { return check_; }
  [[nodiscard]] Estimate estimate(Classes classes) const;
  /// The fewest further photos whose audit would give an interval that `settles`. None if all would not.
  [[nodiscard]] std::optional<std::int64_t> photos_to_audit(Classes classes,
                                                            const std::function<bool(Interval)>& settles) const;

 private:
  [[nodiscard]] Interval after_audit(Classes classes, const Estimate& sampled, const AuditError& error,
                                     double photos) const;
  [[nodiscard]] double upper_end(Classes classes, Estimate sampled) const;
  /// How far above its share the least certain of the classes may be.
  [[nodiscard]] double widest_member(Classes classes) const;
  [[nodiscard]] Interval by_rates(Classes classes, const Estimate& sampled) const;
  [[nodiscard]] Interval with_mending(Classes classes, Interval interval) const;

  Shown shown_;
  Audit audit_;
  std::function<Estimate(Classes)> sampled_;
  ModelCheck check_ = ModelCheck::unchecked;
  std::vector<double> corrected_amounts_;
  ErrorRates::Flows flows_;
  // Shares by class.
  std::vector<double> by_model_;   // of what the photos show
  std::vector<double> corrected_;  // the same, less the model's errors
  std::vector<double> counted_;    // after tracking and people's corrections
  std::vector<double> final_;
  mutable std::map<std::size_t, double> margins_;  // above each class's share
};

}  // namespace velours
