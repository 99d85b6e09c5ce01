#pragma once

#include "time/name_pattern.hpp"
#include "velours/photo.hpp"

namespace velours::timing {

inline Time to_time(absl::Time moment) { return Time(std::chrono::milliseconds(absl::ToUnixMillis(moment))); }

/// Turns what clocks showed into moments, photo after photo.
class Dater {
 public:
  Dater(absl::TimeZone zone, const std::optional<NamePattern>& pattern) : zone_(zone), pattern_(pattern) {}

  std::optional<absl::Time> date(const std::string& name, std::optional<Time> given, const std::string& camera_time);
  /// A video's name tells its start.
  std::optional<absl::Time> date_by_name(const std::string& name);

  std::size_t repeated = 0;
  std::size_t skipped = 0;

 private:
  absl::Time moment_of(const WallTime& wall);

  absl::TimeZone zone_;
  const std::optional<NamePattern>& pattern_;
  absl::Time latest_ = absl::InfinitePast();
};

}  // namespace velours::timing
