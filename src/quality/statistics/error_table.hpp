// The rates at which a model took one class for another, as measured and as they might be on other photos.
#pragma once

#include "quality/statistics/accuracy.hpp"
#include "quality/statistics/series.hpp"

namespace velours {

/// By area or by count.
struct ErrorTable {
  static constexpr std::size_t replicates = 1000;

  /// A labelled class and a found one. All that does not count is one class, after the others.
  using Pair = std::pair<std::size_t, std::size_t>;

  ErrorTable(const Accuracy& accuracy, const TallyRules& rules, Basis basis);

  /// A pair may come again with a negative rate, for what outlines of the first class take from the second.
  std::vector<Pair> pairs;
  std::vector<double> labelled;  ///< By class, in frames or objects.
  /// For each pair, the part of its labelled class that goes there: as measured, and then in each replicate.
  std::vector<std::vector<double>> rates;
  std::vector<double> recalls;  ///< By class, as measured. Unlike its own rate, it leaves out a class's overshoot.
};

/// What a replicate draws besides its rates.
struct Luck {
  double extra_mistake;
  double sampling;         ///< From -1 to 1 in 95% of them.
  double unlabelled_size;  ///< How large the model draws the classes that the labels lack, over their true size.
};

/// One for each replicate.
const std::vector<Luck>& lucks();

/// False finds arise where the model finds no material. A full belt has no such place, and objects have no area.
inline bool is_exposed_by_frames(const TallyRules& rules, Basis basis) {
  return basis == Basis::count || !rules.rest.empty();
}

}  // namespace velours
