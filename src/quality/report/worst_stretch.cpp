#include "quality/report/worst_stretch.hpp"

#include <algorithm>

#include "io/photo/shrink.hpp"

namespace velours::report {
namespace {

// In frames along the belt.
constexpr double least_spacing = 0.3;
constexpr double window_length = 3;

/// It owns its pixels, as the photo's may be borrowed.
Image small_copy(const Photo& photo) {
  constexpr int longest_side = 640;
  const Image small = photo::shrink_to_fit(photo.pixels(), longest_side);
  return Image::make(small.size(), [&](std::uint8_t* out) {
    for (int y = 0; y < small.size().height; ++y)
      out = std::copy_n(small.row(y), small.size().width * Image::channels, out);
  });
}

}  // namespace

void WorstStretch::add(const Photo& photo, bool replayed, const Instances& instances, const belt::Progress& progress,
                       Load load) {
  constexpr std::size_t most_windows = 256;
  if (windows_.size() == most_windows && !windows_.contains(photo.info().camera)) windows_.erase(windows_.begin());
  Window& window = windows_[photo.info().camera];
  if (window.stretch != progress.stretch) window = {progress.stretch, {}};
  auto& shots = window.shots;
  const auto distance_to = [&](const auto& shot) {
    return std::abs(progress.pose.travel - shot->exposure.pose.travel);
  };
  if (!shots.empty() && (progress.new_travel == 0 || distance_to(shots.back()) < least_spacing)) return;

  // Most lots' photos do not overlap, so a stretch's first is not worth shrinking until it is shown.
  const bool is_first = progress.overlap != belt::Overlap::found;
  if (is_first && !Drawing<Image>::can_wait(photo)) return;
  constexpr std::size_t most_in_memory = 8;
  const bool may_wait = replayed || is_first || windows_.size() > most_in_memory;
  shots.push_back(std::make_shared<Shot>(
      Shot{photo.info(), load, {{}, instances, progress.identities, progress.pose}, {photo, may_wait, small_copy}}));
  while (shots.size() > 2 && distance_to(shots[1]) >= window_length - 1) shots.pop_front();
  if (shots.size() < 2) return;

  // A shorter window is as one whose other belt is empty.
  const double weight =
      std::min((distance_to(shots.front()) + 1) / window_length, 1.0) / static_cast<double>(shots.size());
  Load mean;
  for (const auto& shot : shots)
    mean = {mean.first + weight * shot->load.first, mean.second + weight * shot->load.second};
  if (worst_.shots.empty() || mean > worst_load_) std::tie(worst_, worst_load_) = std::tie(window, mean);
}

std::optional<UnrolledBelt> WorstStretch::draw(Outputs& outputs) {
  std::vector<Drawing<Image>*> drawings;
  drawings.reserve(worst_.shots.size());
  for (const auto& shot : worst_.shots) drawings.push_back(&shot->pixels);
  Drawing<Image>::complete(drawings, outputs.warnings);
  std::vector<Exposure> photos;
  for (const auto& shot : worst_.shots) {
    if (!shot->pixels.item) return std::nullopt;
    photos.emplace_back(shot->exposure).pixels = *shot->pixels.item;
  }
  if (photos.empty()) return std::nullopt;
  UnrolledBelt belt{{}, worst_.shots.front()->info, worst_.shots.back()->info, {}};
  belt.picture = unroll(photos, belt.classes);
  return belt;
}

}  // namespace velours::report
