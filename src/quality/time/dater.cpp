#include "quality/time/dater.hpp"

#include "base/frame_name.hpp"
#include "base/stream_frame.hpp"

namespace velours::timing {

void Dater::locate(PhotoInfo& photo, const std::string& camera_time) {
  if (const std::optional<StreamFrame> streamed = StreamFrame::of(photo.name)) {
    if (photo.camera.empty()) photo.camera = streamed->camera;
    if (!photo.time) photo.time = streamed->time;
  }
  if (photo.time) latest_ = to_moment(*photo.time);
  const FrameName frame = FrameName::of(photo.name).value_or(FrameName{photo.name, {}});
  for (const NamePattern& pattern : patterns_) {
    const std::optional<NamePattern::Match> match = pattern.find_in(frame.video);
    if (match && photo.camera.empty()) photo.camera = match->camera;
    if (match && match->time && !photo.time) set_time(photo, *match->time, frame.offset);
  }
  if (photo.time) return;
  const std::optional<WrittenTime> exif = WrittenTime::read(camera_time);
  if (exif && exif->day_first) set_time(photo, exif->on(*exif->day_first));
}

void Dater::set_time(PhotoInfo& photo, const WallTime& wall, std::chrono::milliseconds offset) {
  const absl::TimeZone::TimeInfo info = wall.in(zone_);
  const bool is_repeated = info.kind == absl::TimeZone::TimeInfo::REPEATED;
  const bool went_back =
      is_repeated && latest_ > info.pre + absl::Minutes(1) && latest_ <= info.post + absl::Minutes(1);
  latest_ = went_back ? info.post : info.pre;
  photo.time = to_time(latest_) + offset;
  if (is_repeated) photo.time_doubt = TimeDoubt::repeated_hour;
  if (info.kind == absl::TimeZone::TimeInfo::SKIPPED) photo.time_doubt = TimeDoubt::skipped_hour;
}

}  // namespace velours::timing
