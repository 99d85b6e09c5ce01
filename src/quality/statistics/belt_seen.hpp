// How much of the belt that passed a camera saw. docs/tracking.md has the rules.
#pragma once

#include <functional>

#include "quality/statistics/series.hpp"

namespace velours {

/// Finds the cameras whose photos overlap as a rule, their belts' speeds, and how much belt each photo adds. The
/// samples must have their cameras and their order.
void follow_belts(Series& series);

/// In frames along the belt.
struct BeltSeen {
  double seen = 0;
  double unseen = 0;
  double seconds = 0;  ///< That the seen belt took to pass, with its stops. NaN without times.

  /// None where photos without times break off, as any length of belt may have passed.
  [[nodiscard]] std::optional<double> part() const;
  /// The finite population correction: what remains of a sample's variance.
  [[nodiscard]] double variance_factor() const;
};

/// By camera, for those that are followed. `photos` go by camera and then time, and only those that `takes` accepts are
/// seen. `hours` are when material ran: without any, from each camera's first photo to its last.
std::map<std::uint32_t, BeltSeen> belt_seen(const Series& series, const Samples& photos,
                                            const std::function<bool(const Sample&)>& takes,
                                            std::span<const TimeSpan> hours);

}  // namespace velours
