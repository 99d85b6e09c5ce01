#pragma once

#include "quality/statistics/accuracy.hpp"
#include "quality/statistics/review.hpp"
#include "quality/statistics/series.hpp"

namespace velours {

/// A model's accuracy, and where it came from.
struct KnownAccuracy {
  std::shared_ptr<const Accuracy> accuracy = {};  ///< Null if it was never measured.
  std::string source = {};
};

/// Gathers what is known of the model's errors in a lot.
class Reviews {
 public:
  /// Takes a photo's review, its objects before late corrections, and its labels if an audit's file has any.
  void add(const Review& review, const Instances& baseline, const std::optional<Instances>& labelled);

  /// Gives the series its error rates: the audit's if it is large enough, and otherwise those that are known.
  void hand_to(Series& series, const KnownAccuracy& known, const Lot& lot);
  /// After that, and after the composition has been made.
  void describe(Composition& composition) &&;

 private:
  std::vector<Confusion> audited_;
  std::vector<Correction> corrections_;
  ModelErrors errors_;
  KnownAccuracy audit_;
  KnownAccuracy of_rates_;
};

}  // namespace velours
