#pragma once

#include "velours/instances.hpp"
#include "velours/review.hpp"

namespace velours {

/// One photo's part in people's work, as a job tells the summaries.
struct Review {
  double chance = 0;          ///< That it had of being drawn, for the audits that have begun.
  bool is_drawn = false;      ///< For one of those.
  bool awaits_audit = false;  ///< It was drawn for another.
  /// What an audit's file calls it, if it was ever drawn. Empty if its own name there is another photo's.
  std::optional<std::string> label_name = {};
  std::vector<Correction> corrections = {};
  /// Its objects without the corrections that came after the first draw, or without any if there is no audit. The
  /// model's errors are measured against these. None if there are no such corrections.
  std::optional<Instances> baseline = {};
};

}  // namespace velours
