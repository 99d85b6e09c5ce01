#pragma once

#include "base/names.hpp"
#include "velours/instances.hpp"
#include "velours/review.hpp"

namespace velours {

/// One photo's part in people's work, as a job tells the summaries.
struct Review {
  double chance = 0;               ///< That it had of being drawn, for the audits that have begun.
  bool is_drawn = false;           ///< For one of those.
  int draw_number = 0;             ///< Which of those that could have taken it did, from 1. It is 0 if none did.
  bool awaits_audit = false;       ///< It was drawn for another.
  bool lacks_audit = false;        ///< An earlier run had its audit, and this one has not.
  bool lacks_corrections = false;  ///< They were made when the photo had other contents.
  bool may_be_trained_on = false;  ///< Its labels are then no audit.
  std::string checksum = {};
  std::vector<Correction> corrections = {};
  /// Its objects without the corrections that came after the first draw, or without any if there is no audit. The
  /// model's errors are measured against these. None if there are no such corrections.
  std::optional<Instances> baseline = {};
  bool awaits_check = false;  ///< It is in a round on the line's page that has begun, and its turn has not come.
  /// Its objects as a person confirmed them in such a round, with the corrections that hold now, and the steps that
  /// count those objects.
  std::optional<Instances> confirmed = {};
  Names compositions = {};
  bool is_labelled = false;  ///< In a file that some composition has under `audit`.
};

}  // namespace velours
