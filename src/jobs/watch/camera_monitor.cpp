#include "jobs/watch/camera_monitor.hpp"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include <ranges>

#include "base/json.hpp"
#include "base/name_order.hpp"
#include "base/text.hpp"

namespace velours::watch {
namespace {

constexpr absl::Duration a_day = absl::Hours(24);

// What it takes to call a camera silent.
constexpr std::size_t least_photos = 3;
constexpr int usual_pauses = 5;

/// A photo may be old, but hardly by ten years, and no time zone puts it two days ahead.
bool is_plausible(absl::Time time, absl::Time arrival) {
  return time > arrival - 3650 * a_day && time < arrival + 2 * a_day;
}

}  // namespace

absl::Duration CameraMonitor::Camera::usual_pause() const {
  std::vector<absl::Duration> pauses;
  for (auto next = std::next(latest.begin()); next != latest.end(); ++next) pauses.push_back(*next - *std::prev(next));
  std::ranges::sort(pauses);
  return pauses.empty() ? absl::ZeroDuration() : pauses[pauses.size() / 2];
}

absl::Time CameraMonitor::Camera::alive_until() const {
  return heard + std::max(usual_pauses * usual_pause(), absl::Seconds(latest.size() < least_photos ? 60 : 10));
}

CameraMonitor::CameraMonitor(job::Runner& runner, absl::Duration grace, absl::Duration window)
    : runner_(runner), grace_(grace), window_(window), calendar_(runner.timetable().calendar), started_(absl::Now()) {}

std::optional<Time> time_by_arrival(const Arrival& photo, const PhotoInfo& info, bool was_there_at_the_start) {
  if (!info.time) return std::nullopt;
  const absl::Time time = timing::to_moment(*info.time);
  const absl::Time now = absl::Now();
  // An archive that was there before the watch, and whose files are as old as its photos, is only old.
  const bool is_archived = was_there_at_the_start && time < now && is_plausible(time, photo.file_date);
  if (is_archived || is_plausible(time, now)) return std::nullopt;
  return timing::to_time(is_plausible(photo.file_date, now) ? std::min(photo.file_date, now) : photo.landed);
}

std::optional<Time> CameraMonitor::mend_time(const Arrival& photo, bool was_there_at_the_start) {
  const PhotoInfo info = runner_.locate(photo.file, photo.entry);
  const std::optional<Time> mended = time_by_arrival(photo, info, was_there_at_the_start);
  if (mended && wrong_clocks_.insert(info.camera).second) {
    const absl::Time time = timing::to_moment(info.time.value());
    runner_.log(
        LogLevel::warning,
        fmt::format(
            "{} is dated {}, so the clock of the camera {} is wrong; set it. Until then its photos go by their arrival",
            photo.file.name, absl::FormatTime("%Y-%m-%d", time, calendar_.zone()), in_quotes(info.camera)));
  }
  return mended;
}

void CameraMonitor::hear(const Heard& heard) {
  const auto& [photo, info, time] = heard;
  if (photo->failure) return;
  const bool is_backlog = absl::AbsDuration(absl::Now() - time) > a_day;
  if (const auto known = cameras_.find(info.camera);
      known != cameras_.end() && known->second.is_backlog != is_backlog) {
    if (is_backlog) return;
    cameras_.erase(known);
  }
  const auto [place, is_new] = cameras_.try_emplace(
      info.camera, Camera{info.camera_is_guessed, is_backlog, std::string(folder_in(info.name)), time});
  if (is_new && info.camera_is_guessed) newcomers_.insert(info.camera);
  Camera& camera = place->second;
  // One such photo is late. After a few in a row, the clock has been set back or was ahead.
  const bool is_behind = !is_new && time <= camera.recent.rbegin()->first - window_;
  camera.photos_behind = is_behind ? camera.photos_behind + 1 : 0;
  if (camera.photos_behind == least_photos) {
    camera.recent.clear();
    camera.latest.clear();
  }
  camera.recent.emplace(time, Shot{photo->file, photo->contents()});
  trim(camera);
  constexpr std::size_t remembered = 32;
  camera.first = std::min(camera.first, time);
  camera.latest.insert(time);
  if (camera.latest.size() > remembered) camera.latest.erase(camera.latest.begin());
  camera.heard =
      std::max(camera.heard,
               photo->landed > started_ + absl::Seconds(1) ? photo->landed : std::min(photo->landed, photo->file_date));
  camera.is_delivered = false;
  if (std::exchange(camera.told, {}))
    runner_.log(LogLevel::info, fmt::format("the camera {} is back", in_quotes(info.camera)));
}

void CameraMonitor::trim(Camera& camera) const {
  camera.recent.erase(camera.recent.begin(), camera.recent.upper_bound(camera.recent.rbegin()->first - window_));
}

const std::map<std::string, CameraMonitor::Camera>& CameraMonitor::cameras() {
  forget_those_that_moved();
  absl::Time newest = absl::InfinitePast();
  for (const Camera& camera : cameras_ | std::views::values) newest = std::max(newest, camera.last());
  std::erase_if(cameras_,
                [&](const auto& known) { return known.second.is_backlog && newest - known.second.last() > a_day; });
  return cameras_;
}

/// Cameras' clocks differ, so each has a window of its own.
std::multimap<absl::Time, CameraMonitor::Shot> CameraMonitor::recent_photos() {
  absl::Time newest = absl::InfinitePast();
  absl::Time last_heard = absl::InfinitePast();
  for (const Camera& camera : cameras() | std::views::values) {
    newest = std::max(newest, camera.last());
    last_heard = std::max(last_heard, camera.heard);
  }
  std::multimap<absl::Time, Shot> photos;
  for (const Camera& camera : cameras_ | std::views::values) {
    if (newest - camera.last() < window_ || last_heard - camera.heard < window_)
      photos.insert(camera.recent.begin(), camera.recent.end());
  }
  return photos;
}

/// A camera that begins a new folder, or takes another size, has not fallen silent.
void CameraMonitor::forget_those_that_moved() {
  Names newcomers(newcomers_.begin(), newcomers_.end());
  newcomers_.clear();
  std::ranges::sort(newcomers, {}, [&](const std::string& name) { return cameras_.at(name).first; });
  for (const std::string& name : newcomers) {
    const auto found = cameras_.find(name);
    if (found == cameras_.end()) continue;
    Camera& newcomer = found->second;
    std::optional<std::tuple<int, absl::Time, std::string>> best;
    for (const auto& [other_name, other] : cameras_) {
      if (!other.is_guessed || other_name == name || other.last() > newcomer.first) continue;
      best = std::max(best, std::optional(std::tuple(likeness_of_folders(newcomer.folder, other.folder), other.last(),
                                                     other_name)));
    }
    if (!best) continue;
    newcomer.recent.merge(cameras_.extract(std::get<std::string>(*best)).mapped().recent);
    trim(newcomer);
  }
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
    if (camera.is_backlog || camera.latest.size() < least_photos) continue;
    const bool is_silent = camera.told || (shift && horizon - std::max({camera.heard, started_, *shift}) >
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
                    fmt::format("The {}. A day or lot that goes mostly unseen cannot pass.", fact), "camera.silent",
                    json_text({{"camera", name}, {"since", utc_text(timing::to_time(camera.last()))}})};
  if (!std::exchange(camera.told, absl::Now())) runner_.log(LogLevel::warning, "the " + fact);
  camera.is_delivered = runner_.alert(alert);
}

}  // namespace velours::watch
