#pragma once

#include "quality/time/name_pattern.hpp"
#include "velours/photo.hpp"

namespace velours::timing {

inline Time to_time(absl::Time moment) { return Time(std::chrono::milliseconds(absl::ToUnixMillis(moment))); }

inline absl::Time to_moment(Time time) { return absl::FromUnixMillis(time.time_since_epoch().count()); }

/// Turns what names and clocks showed into cameras and moments, photo after photo.
class Dater {
 public:
  Dater(absl::TimeZone zone, std::vector<NamePattern> patterns) : zone_(zone), patterns_(std::move(patterns)) {}

  /// Fills in the camera and the time, unless the photo has them. A video's name tells its start.
  void locate(PhotoInfo& photo, const std::string& camera_time);
  [[nodiscard]] bool has_patterns() const { return !patterns_.empty(); }

 private:
  void set_time(PhotoInfo& photo, const WallTime& wall, std::chrono::milliseconds offset = {});

  absl::TimeZone zone_;
  std::vector<NamePattern> patterns_;
  absl::Time latest_ = absl::InfinitePast();
};

}  // namespace velours::timing
