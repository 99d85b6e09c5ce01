#include "belt/tracker.hpp"

#include <algorithm>

namespace velours::belt {
namespace {

/// So many cameras may take turns without anything to tell them apart. With one camera, they bridge spoilt photos.
constexpr std::size_t stretches_per_camera = 4;
/// Beyond so many, a camera keeps only its latest.
constexpr std::size_t recent_stretches = 16;
constexpr std::size_t most_stretches = 512;

}  // namespace

/// The camera's own latest stretch comes first. A guessed camera may be another guessed one, in its next folder.
std::vector<std::list<Tracker::Open>::iterator> Tracker::candidates_for(const PhotoInfo& photo) {
  std::vector<std::list<Open>::iterator> candidates;
  const auto own = std::ranges::find(open_, photo.camera, &Open::camera);
  if (own != open_.end()) candidates.push_back(own);
  // Where photos do not overlap, looking further each time would take most of a summary's time.
  constexpr std::size_t patience = 8;
  if (own != open_.end() && lone_photos_ > patience && lone_photos_ % patience != 0) return candidates;
  for (auto other = open_.begin(); other != open_.end() && candidates.size() < stretches_per_camera; ++other) {
    const bool may_be_it = other->camera == photo.camera || (photo.camera_is_guessed && other->camera_is_guessed);
    if (other != own && may_be_it) candidates.push_back(other);
  }
  return candidates;
}

Progress Tracker::add(std::uint32_t number, const PhotoInfo& photo, const FrameSignature& signature,
                      std::span<const Sighting> sightings) {
  const View view{texture_of(signature), clock_of(photo.name, photo.time)};
  const Stretch::Arrival arrival{number, view, sightings, next_id_};
  const auto candidates = candidates_for(photo);
  Progress progress;
  const auto extended = std::ranges::find_if(candidates, [&](auto open) {
    const Overlap overlap = open->stretch.extend(arrival, progress);
    if (overlap == Overlap::found || open == candidates.front()) progress.overlap = overlap;
    return overlap == Overlap::found;
  });
  if (extended != candidates.end()) {
    (*extended)->camera = photo.camera;
    open_.splice(open_.begin(), open_, *extended);
    lone_photos_ = 0;
  } else {
    const Stretch* before = candidates.empty() ? nullptr : &candidates.front()->stretch;
    open_.push_front({photo.camera, photo.camera_is_guessed, Stretch(arrival, before, progress)});
    ++lone_photos_;
    close_old_stretches(progress);
  }
  return progress;
}

void Tracker::add_repeat(const PhotoInfo& photo) {
  const auto own = std::ranges::find(open_, photo.camera, &Open::camera);
  if (own != open_.end()) own->stretch.stand(clock_of(photo.name, photo.time));
}

void Tracker::close_old_stretches(Progress& progress) {
  std::map<std::string_view, std::size_t> by_camera;
  std::size_t of_all = 0;
  open_.remove_if([&](const Open& open) {
    const std::size_t allowed = ++of_all <= recent_stretches ? stretches_per_camera : of_all <= most_stretches ? 1 : 0;
    const bool is_old = ++by_camera[open.camera] > allowed;
    if (is_old) open.stretch.list_objects(progress.passed);
    return is_old;
  });
}

std::vector<Passed> Tracker::remaining() const {
  std::vector<Passed> passed;
  for (const Open& open : open_) open.stretch.list_objects(passed);
  return passed;
}

}  // namespace velours::belt
