// A lot's limits as a screen or an alarm needs them: quickly, and camera by camera.
#pragma once

#include "quality/statistics/series.hpp"

namespace velours {

struct Reading {
  Limit limit;
  std::optional<double> share = {};  ///< None without material.
  std::optional<Interval> interval = {};
  /// The interval breaks the limit as a whole, without the width that the model's errors add to it: that would silence
  /// every alarm of a weak model.
  bool is_clearly_out = false;
  /// So it would if the photos were only a sample of the belt, though they may show all that passed.
  bool is_beyond_chance = false;

  [[nodiscard]] bool is_within() const {
    return share && *share >= limit.min.value_or(0) && *share <= limit.max.value_or(1);
  }
};

/// One for each limit of a composition that has its series, from the photos that `takes` accepts, or from all.
std::vector<Reading> read_limits(const Composition& lot, const std::function<bool(const Sample&)>& takes = {});

/// Which of the series' cameras took the photo of this name, or else has this camera's name.
std::optional<std::uint32_t> camera_in(const Series& series, const std::string& photo, const std::string& camera);

}  // namespace velours
