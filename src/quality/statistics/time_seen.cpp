#include "quality/statistics/time_seen.hpp"

#include <numeric>

#include "base/frame_name.hpp"
#include "base/name_order.hpp"
#include "base/stream_frame.hpp"
#include "quality/statistics/cameras.hpp"

namespace velours {
namespace {

using Milliseconds = std::chrono::milliseconds;

// A pause between photos is ordinary sampling up to so many usual pauses, or up to such a part of the lot. So is
// one that the camera makes again and again.
constexpr int usual_pauses = 5;
constexpr int parts_of_the_lot = 10;

bool shows_nothing_new(const Sample& photo) { return photo.repeats || photo.is_frozen; }

/// A stream's frames come at a steady pace, so any long pause between them is an outage and not sampling. These are
/// those from `shortest` to `longest`.
Milliseconds stream_outages(const Samples& photos, Milliseconds shortest, Milliseconds longest,
                            std::span<const TimeSpan> hours) {
  Milliseconds sum{};
  if (!StreamFrame::of(photos.front()->name)) return sum;
  for (std::size_t i = 0; i <= photos.size(); ++i) {
    const TimeSpan pause{i == 0 ? hours.front().start : *photos[i - 1]->time,
                         i == photos.size() ? hours.back().end : *photos[i]->time};
    if (pause.end - pause.start > shortest && pause.end - pause.start <= longest) sum += time_within(pause, hours);
  }
  return sum;
}

/// Each photo answers for half of the pause on either side of it, or of a usual one where that pause is too long.
double part_of_hours(const Series& series, const Samples& all, std::span<const TimeSpan> hours) {
  Samples photos = all;
  std::erase_if(photos, [](const Sample* photo) { return shows_nothing_new(*photo); });
  if (photos.empty()) return 0;
  const TimeSpan whole{hours.front().start, hours.back().end};
  const Milliseconds total = time_within(whole, hours);
  const SeriesCamera& camera = series.cameras[photos.front()->camera];
  const Milliseconds usual = camera.usual_pause;
  const Milliseconds longest =
      std::max({usual_pauses * usual, total / parts_of_the_lot, std::min(camera.recurring_pause * 11 / 10, total / 3)});
  const auto reach = [&](Milliseconds pause, Milliseconds own_part) { return pause <= longest ? own_part : usual / 2; };

  Milliseconds seen{};
  for (std::size_t i = 0; i < photos.size(); ++i) {
    if (series.is_doubtful(*photos[i])) continue;
    const Time time = *photos[i]->time;
    const bool is_last = i + 1 == photos.size();
    const Milliseconds before = time - (i == 0 ? std::min(whole.start, time) : *photos[i - 1]->time);
    const Milliseconds after = (is_last ? std::max(whole.end, time) : *photos[i + 1]->time) - time;
    seen += time_within(
        {time - reach(before, i == 0 ? before : before - before / 2), time + reach(after, is_last ? after : after / 2)},
        hours);
  }
  seen -= std::min(seen, stream_outages(all, usual_pauses * usual, longest, hours));
  return static_cast<double>(seen.count()) / static_cast<double>(total.count());
}

/// A video's frames are picked unevenly, but each has its place in the video. 1 for other photos.
double part_of_videos(const Samples& photos) {
  std::vector<Milliseconds> pauses;
  std::optional<FrameName> fresh;  // the latest frame that showed anything new
  for (std::size_t i = 0; i < photos.size(); ++i) {
    const std::optional<FrameName> frame = FrameName::of(photos[i]->name);
    if (frame && shows_nothing_new(*photos[i]) && i + 1 < photos.size()) continue;
    if (frame && fresh && frame->video == fresh->video) pauses.push_back(frame->offset - fresh->offset);
    fresh = frame;
  }
  std::ranges::sort(pauses);
  const Milliseconds total = std::accumulate(pauses.begin(), pauses.end(), Milliseconds());
  if (total.count() <= 0) return 1;
  const Milliseconds usual = pauses[(pauses.size() - 1) / 2];
  Milliseconds unseen{};
  for (const Milliseconds pause : pauses)
    unseen += pause > std::max(usual_pauses * usual, total / parts_of_the_lot) ? pause - usual : Milliseconds();
  return 1 - static_cast<double>(unseen.count()) / static_cast<double>(total.count());
}

/// Without times, each photo stands for as much time as any other.
double part_of_photos(const Series& series, const Samples& photos) {
  std::map<std::uint32_t, std::size_t> stale_by_scene;
  std::size_t unseen = 0;
  for (const Sample* photo : photos) {
    if (series.is_doubtful(*photo)) {
      ++unseen;
    } else if (shows_nothing_new(*photo)) {
      ++stale_by_scene[photo->scene];
    }
  }
  const std::size_t longest = std::max<std::size_t>(usual_pauses, photos.size() / parts_of_the_lot);
  for (const auto& [scene, stale] : stale_by_scene) unseen += stale >= longest ? stale : 0;
  return photos.empty()
             ? 0
             : std::min(1 - static_cast<double>(unseen) / static_cast<double>(photos.size()), part_of_videos(photos));
}

}  // namespace

Milliseconds time_within(TimeSpan span, std::span<const TimeSpan> hours) {
  Milliseconds sum{};
  for (auto part = std::ranges::upper_bound(hours, span.start, {}, &TimeSpan::end);
       part != hours.end() && part->start < span.end; ++part) {
    sum += std::min(part->end, span.end) - std::max(part->start, span.start);
  }
  return sum;
}

std::vector<Camera> time_seen(const Series& series, const Samples& photos, std::vector<TimeSpan> hours) {
  std::vector<Samples> by_camera(series.cameras.size());
  TimeSpan span{Time::max(), Time::min()};
  for (const Sample* photo : photos) {
    if (photo->is_copy) continue;
    by_camera[photo->camera].push_back(photo);
    if (photo->time) span = {std::min(span.start, *photo->time), std::max(span.end, *photo->time)};
  }
  if (hours.empty() && span.start < span.end) hours = {span};

  Samples undated;
  std::ranges::copy_if(photos, std::back_inserter(undated),
                       [](const Sample* photo) { return !photo->time && !photo->is_copy; });
  const double of_all_undated = part_of_photos(series, undated);
  std::vector<Camera> cameras;
  for (std::size_t index = 0; index < series.cameras.size(); ++index) {
    const SeriesCamera& camera = series.cameras[index];
    const Samples& own = by_camera[index];
    if (camera.is_dated && camera.photos > 0 && !hours.empty()) {
      cameras.push_back({camera.name, own.size(), part_of_hours(series, own, hours)});
    } else if (own.size() >= least_photos_of_a_camera || (!own.empty() && 2 * own.size() >= photos.size())) {
      // A small folder without times is more likely a stretch of the lot than a camera beside the others.
      const bool is_a_stretch = camera.is_guessed && !camera.is_dated && 5 * own.size() < undated.size();
      cameras.push_back({camera.name, own.size(), is_a_stretch ? of_all_undated : part_of_photos(series, own)});
    }
  }
  return cameras;
}

void add_missing_cameras(Names expected, std::vector<Camera>& cameras) {
  if (cameras.empty() || cameras.size() >= expected.size()) return;
  for (const Camera& camera : cameras) {
    expected.erase(std::ranges::max_element(expected, {}, [&](const std::string& name) {
      return std::pair(name == camera.name, likeness_of_folders(name, camera.name));
    }));
  }
  for (std::string& name : expected) cameras.push_back({std::move(name)});
}

}  // namespace velours
