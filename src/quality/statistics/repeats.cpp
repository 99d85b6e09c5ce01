#include "quality/statistics/repeats.hpp"

#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace velours {
namespace {

/// A blank picture without objects is like any other, whatever was on the belt.
bool is_telling(const Sample& photo) { return !photo.blank || photo.has_objects(); }

/// Of two copies, the one in the larger feed comes first: the other is a stray.
std::vector<Sample*> by_precedence(Series& series) {
  std::vector<std::ptrdiff_t> feed_sizes(series.feeds.size());
  std::vector<Sample*> photos;
  photos.reserve(series.samples.size());
  for (Sample& photo : series.samples) {
    ++feed_sizes[photo.feed];
    photos.push_back(&photo);
  }
  std::ranges::stable_sort(photos, {}, [&](const Sample* photo) {
    return std::tuple(photo->departed, !photo->time, photo->time, -feed_sizes[photo->feed]);
  });
  return photos;
}

using Counts = std::unordered_map<std::uint64_t, std::size_t>;

/// Without times, only their number tells copies from a frozen camera: a few, or as many as most photos have.
std::size_t most_copies(const Counts& photos_by_picture) {
  std::vector<std::size_t> sizes;
  sizes.reserve(photos_by_picture.size());
  for (const auto& [fingerprint, count] : photos_by_picture) sizes.push_back(count);
  std::ranges::sort(sizes);
  constexpr std::size_t a_few = 3;
  return sizes.size() <= a_few ? a_few : std::max(a_few, sizes[sizes.size() / 10]);
}

void mark_copies(const std::vector<Sample*>& photos, bool among_undated) {
  Counts undated;
  for (const Sample* photo : photos) {
    if (!photo->time && is_telling(*photo)) ++undated[photo->fingerprint];
  }
  const std::size_t most = most_copies(undated);
  std::unordered_set<std::uint64_t> pictures;
  std::unordered_set<std::uint64_t> dated_pictures;
  for (Sample* photo : photos) {
    const bool is_known = !pictures.insert(photo->fingerprint).second;
    if (photo->time) {
      photo->is_copy =
          !dated_pictures
               .insert(photo->fingerprint + static_cast<std::uint64_t>(photo->time->time_since_epoch().count()))
               .second;
    } else {
      photo->is_copy = among_undated && is_known && is_telling(*photo) && undated[photo->fingerprint] <= most;
    }
  }
}

}  // namespace

void mark_repeats(Series& series) {
  const std::vector<Sample*> photos = by_precedence(series);
  mark_copies(photos, !series.rules.counts_repeats);
  if (series.rules.counts_repeats) return;

  std::unordered_map<std::uint64_t, std::uint32_t> scene_of_picture;
  std::vector<const Sample*> latest(photos.size());  // by scene
  for (Sample* photo : photos) {
    if (photo->is_copy || !is_telling(*photo)) continue;
    const auto [known, is_new] = scene_of_picture.try_emplace(photo->fingerprint, photo->scene);
    photo->scene = known->second;
    photo->is_frozen |= !is_new;
    photo->is_open_to_doubt &= is_new;
    // An empty belt looks the same whether it runs or not, and weighs nothing either way.
    if (photo->amounts.empty()) continue;
    const Sample* before = std::exchange(latest[photo->scene], photo);
    // One that was resized or saved again has kept its time.
    photo->is_copy = before != nullptr && photo->time && before->time == photo->time && before->feed != photo->feed;
    photo->repeats = before != nullptr && !photo->is_copy;
  }
}

}  // namespace velours
