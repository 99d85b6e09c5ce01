// A lot's limits as a screen or an alarm needs them: quickly, and camera by camera.
#pragma once

#include "quality/statistics/series.hpp"

namespace velours {

struct Reading {
  Limit limit;
  std::optional<double> share = {};  ///< None without material.
  std::optional<Interval> interval = {};
  /// The share breaks the limit by more than the chance of which objects came by. The width that the model's errors add
  /// to the interval plays no part: it would silence every alarm of a weak model.
  bool is_clearly_out = false;

  [[nodiscard]] bool is_within() const {
    return share && *share >= limit.min.value_or(0) && *share <= limit.max.value_or(1);
  }
};

/// One for each limit of a composition that has its series, from all its photos or from one camera's.
std::vector<Reading> read_limits(const Composition& lot, std::optional<std::uint32_t> camera = std::nullopt);

/// Which of the series' cameras took the photo of this name, or else has this camera's name.
std::optional<std::uint32_t> camera_in(const Series& series, const std::string& photo, const std::string& camera);

}  // namespace velours
