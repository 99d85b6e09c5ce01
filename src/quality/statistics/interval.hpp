// How far a pooled share can be trusted. docs/intervals.md has the method.
#pragma once

#include <cmath>
#include <span>

#include "velours/composition.hpp"

namespace velours {

/// One photo's material, by area or by mass.
struct Observation {
  double part = 0;
  double whole = 0;
  // The sums of the objects' squared amounts.
  double part_squares = 0;
  double whole_squares = 0;
  double found = 0;  ///< What the objects make up of the whole, the rest being assumed.
  int camera = 0;
  /// A time or a video's frame number, in any unit; NaN if unknown. Even steps are taken to mean even steps along the
  /// belt, so a counter that only numbers the photos is no position.
  double position = NAN;
  bool in_order = true;  ///< False if the photos before and after it need not be its neighbours on the belt.

  /// Adds the material of the next photo.
  Observation& operator+=(const Observation& next);
};

/// A share, and the number of independent draws that would be as sure of it as the photos are.
struct Estimate {
  double share = 0;
  double draws = 0;
  double independent_photos = 0;  ///< From which the draws are known.
  double unseen = 1;              ///< The finite population correction that `draws` includes.
  /// With the model's errors, if they are known. `share` is then corrected for them, and `times` has no effect.
  std::optional<Interval> with_errors = {};
  double correction = 0;  ///< What that has added to the share.
  /// The odds of each end are multiplied by these, for a bias that no further photos would remove.
  Interval stretch = {1, 1};

  /// From photos sorted by camera, then by position. At least one has material. Takes linear time.
  /// `heaviness` is how many times an object of the part would outweigh a usual one of its size.
  static Estimate of(std::span<const Observation> photos, double heaviness = 1);

  /// With `times` as many photos like these.
  [[nodiscard]] Interval interval(double times = 1) const;
};

/// The 97.5% quantile of Student's t.
double student_t(double freedom);

}  // namespace velours
