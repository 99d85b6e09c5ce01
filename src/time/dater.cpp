#include "time/dater.hpp"

#include "core/frame_name.hpp"

namespace velours::timing {

std::optional<absl::Time> Dater::date(const std::string& name, std::optional<Time> given,
                                      const std::string& camera_time) {
  if (given) return latest_ = absl::FromUnixMillis(given->time_since_epoch().count());
  if (const auto by_name = date_by_name(name)) return by_name;
  const std::optional<WrittenTime> exif = WrittenTime::read(camera_time);
  return exif && exif->day_first ? std::optional(moment_of(exif->on(*exif->day_first))) : std::nullopt;
}

std::optional<absl::Time> Dater::date_by_name(const std::string& name) {
  if (!pattern_) return std::nullopt;
  const FrameName frame = FrameName::of(name).value_or(FrameName{name, {}});
  const std::optional<WallTime> wall = pattern_->find_in(frame.video);
  return wall ? std::optional(moment_of(*wall) + absl::FromChrono(frame.offset)) : std::nullopt;
}

absl::Time Dater::moment_of(const WallTime& wall) {
  const absl::TimeZone::TimeInfo info = wall.in(zone_);
  if (info.kind == absl::TimeZone::TimeInfo::SKIPPED) ++skipped;
  if (info.kind != absl::TimeZone::TimeInfo::REPEATED) return latest_ = info.pre;
  ++repeated;
  const bool went_back = latest_ > info.pre + absl::Minutes(1) && latest_ <= info.post + absl::Minutes(1);
  return latest_ = went_back ? info.post : info.pre;
}

}  // namespace velours::timing
