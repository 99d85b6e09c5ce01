#include "jobs/watch/camera_monitor.hpp"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include "base/name_order.hpp"
#include "base/text.hpp"

namespace velours::watch {
namespace {

constexpr absl::Duration a_day = absl::Hours(24);

/// A photo may be old, but hardly by ten years, and no time zone puts it two days ahead.
bool is_plausible(absl::Time time, absl::Time arrival) {
  return time > arrival - 3650 * a_day && time < arrival + 2 * a_day;
}

}  // namespace

absl::Duration CameraMonitor::Camera::usual_pause() const {
  std::vector<absl::Duration> pauses;
  for (auto next = std::next(latest.begin()); next != latest.end(); ++next) pauses.push_back(*next - *std::prev(next));
  std::ranges::sort(pauses);
  return pauses.at(pauses.size() / 2);
}

CameraMonitor::CameraMonitor(job::Runner& runner, absl::Duration grace)
    : runner_(runner),
      grace_(grace),
      calendar_(timing::Timetable::of(runner.session().pipeline()).calendar),
      started_(absl::Now()) {}

std::optional<Time> CameraMonitor::mend_time(const Arrival& photo, bool was_there_at_the_start) {
  const PhotoInfo info = runner_.locate(photo.file, photo.entry);
  if (!info.time) return std::nullopt;
  const absl::Time time = timing::to_moment(*info.time);
  const absl::Time now = absl::Now();
  // An archive that was there before the watch, and whose files are as old as its photos, is only old.
  const bool is_archived = was_there_at_the_start && time < now && is_plausible(time, photo.file_date);
  if (is_archived || is_plausible(time, now)) return std::nullopt;
  if (wrong_clocks_.insert(info.camera).second) {
    runner_.log(
        LogLevel::warning,
        fmt::format(
            "{} is dated {}, so the clock of the camera {} is wrong; set it. Until then its photos go by their arrival",
            photo.file.name, absl::FormatTime("%Y-%m-%d", time, calendar_.zone()), in_quotes(info.camera)));
  }
  return timing::to_time(is_plausible(photo.file_date, now) ? std::min(photo.file_date, now) : photo.landed);
}

void CameraMonitor::hear(const Arrival& photo) {
  if (!photo.has_result || photo.failure) return;
  const PhotoInfo info = runner_.locate(photo.file, photo.entry);
  const absl::Time time = info.time ? timing::to_moment(*info.time) : photo.file_date;
  if (absl::AbsDuration(absl::Now() - time) > a_day) return;  // a backlog is no sign of life

  const auto [place, is_new] =
      cameras_.try_emplace(info.camera, Camera{info.camera_is_guessed, std::string(folder_in(info.name)), time});
  if (is_new && info.camera_is_guessed) newcomers_.insert(info.camera);
  Camera& camera = place->second;
  constexpr std::size_t remembered = 32;
  camera.first = std::min(camera.first, time);
  camera.latest.insert(time);
  if (camera.latest.size() > remembered) camera.latest.erase(camera.latest.begin());
  camera.heard = std::max({camera.heard, photo.landed, started_});
  camera.is_delivered = false;
  if (std::exchange(camera.told, {}))
    runner_.log(LogLevel::info, fmt::format("the camera {} is back", in_quotes(info.camera)));
}

/// A camera that begins a new folder, or takes another size, has not fallen silent.
void CameraMonitor::forget_those_that_moved() {
  std::set<std::string> moved;
  for (const std::string& name : std::exchange(newcomers_, {})) {
    const Camera& newcomer = cameras_.at(name);
    std::optional<std::tuple<int, absl::Time, std::string>> best;
    for (const auto& [other_name, other] : cameras_) {
      if (!other.is_guessed || other_name == name || other.last() > newcomer.first || moved.contains(other_name))
        continue;
      best = std::max(best, std::optional(std::tuple(likeness_of_folders(newcomer.folder, other.folder), other.last(),
                                                     other_name)));
    }
    if (best) moved.insert(std::get<std::string>(*best));
  }
  for (const std::string& name : moved) cameras_.erase(name);
}

/// None between shifts, and infinitely early if the plant has none.
std::optional<absl::Time> CameraMonitor::start_of_shift(absl::Time now) const {
  if (!calendar_.has_working_hours() || calendar_.has_lots()) return absl::InfinitePast();
  const absl::Time start = calendar_.at_or_after(now).value().start;
  return start <= now ? std::optional(start) : std::nullopt;
}

void CameraMonitor::tell_of_silence(absl::Time horizon) {
  forget_those_that_moved();
  const std::optional<absl::Time> shift = start_of_shift(horizon);
  runner_.metrics().silent_cameras = 0;
  for (auto& [name, camera] : cameras_) {
    constexpr std::size_t least_photos = 3;
    constexpr int usual_pauses = 5;
    if (camera.latest.size() < least_photos) continue;
    const bool is_silent = camera.told || (shift && horizon - std::max(camera.heard, *shift) >
                                                        std::max(grace_, usual_pauses * camera.usual_pause()));
    if (!is_silent) continue;
    ++runner_.metrics().silent_cameras;
    if (!camera.is_delivered && (!camera.told || absl::Now() - *camera.told >= grace_)) tell(name, camera);
  }
}

void CameraMonitor::tell(const std::string& name, Camera& camera) {
  const std::string since = absl::FormatTime("%Y-%m-%d %H:%M:%S", camera.last(), calendar_.zone());
  const std::string fact = fmt::format("camera {} has been silent since {}", in_quotes(name), since);
  const Alert alert{fmt::format("silent-{}-{}", absl::ToUnixMillis(camera.last()), checksum_of(name).substr(0, 8)),
                    "CAMERA SILENT: " + name,
                    fmt::format("The {}. A day or lot that goes mostly unseen cannot pass.", fact)};
  if (!std::exchange(camera.told, absl::Now())) runner_.log(LogLevel::warning, "the " + fact);
  OutputFolder folder(runner_.session().folder()->path() / "alerts");
  folder.notes = &runner_.record();
  camera.is_delivered = runner_.session().alert(alert, folder);
}

}  // namespace velours::watch
