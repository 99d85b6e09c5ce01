#include "quality/statistics/cameras.hpp"

#include <fmt/format.h>

#include <regex>

#include "base/name_order.hpp"

namespace velours {
namespace {

using Photos = std::vector<Sample*>;

/// The photos of a feed, or of a camera.
struct Group {
  const Feed* first_feed = nullptr;
  const Feed* latest_feed = nullptr;
  Photos photos = {};
};

Time time_of(const Sample* photo) { return *photo->time; }

using Milliseconds = std::chrono::milliseconds;

/// Between photos in time order, the shortest first.
std::vector<Milliseconds> pauses_in(std::span<Sample* const> photos) {
  std::vector<Milliseconds> pauses;
  for (std::size_t i = 1; i < photos.size(); ++i) pauses.push_back(time_of(photos[i]) - time_of(photos[i - 1]));
  std::ranges::sort(pauses);
  return pauses;
}

/// Whether a feed's photos and a camera's alternate, each at their own pace, as those of two cameras do. A new folder
/// for each hour does not, and photos that were dealt out into two folders only fill each other's holes.
bool take_turns(const Photos& feed, const Photos& camera) {
  std::size_t turns = 0;
  std::vector<Milliseconds> distances;  // to the camera's nearest photo
  auto latest_place = camera.end();
  constexpr std::size_t enough = 100;
  for (const Sample* photo : feed) {
    const auto place = std::ranges::upper_bound(camera, time_of(photo), {}, time_of);
    if (turns == 0 || place != latest_place) ++turns;
    latest_place = place;
    if (place == camera.end() || distances.size() == enough) break;
    if (place != camera.begin())
      distances.push_back(std::min(time_of(photo) - time_of(place[-1]), time_of(*place) - time_of(photo)));
  }
  constexpr std::size_t fewest_turns = 3;
  if (turns < fewest_turns || distances.empty()) return false;

  const auto reached = static_cast<std::size_t>(latest_place - camera.begin());
  const std::vector<Milliseconds> ours = pauses_in(std::span(feed).first(std::min(feed.size(), enough)));
  const std::vector<Milliseconds> theirs = pauses_in(std::span(camera).first(reached).last(std::min(reached, enough)));
  // A few photos may be strays, unless they come like clockwork.
  if (turns < least_photos_of_a_camera && 5 * ours.back() > 6 * ours.front()) return false;
  const Milliseconds pace = std::min(ours[ours.size() / 10], theirs[theirs.size() / 10]);
  std::ranges::sort(distances);
  return pace.count() == 0 || 5 * distances[distances.size() / 5] < 4 * pace;
}

/// Each guessed feed goes on from the most alike camera that it does not take turns with.
std::vector<Group> join_dated(std::vector<Group> feeds) {
  std::ranges::stable_sort(feeds, {}, [](const Group& feed) { return time_of(feed.photos.front()); });
  std::vector<Group> cameras;
  for (Group& feed : feeds) {
    const Feed& own = *feed.first_feed;
    const auto likeness = [&](const Group& camera) {
      return std::pair(likeness_of_folders(own.folder, camera.latest_feed->folder),
                       own.size == camera.latest_feed->size);
    };
    Group* best = nullptr;
    for (Group& camera : cameras) {
      const bool may_be_it = own.is_guessed ? camera.first_feed->is_guessed && !take_turns(feed.photos, camera.photos)
                                            : !camera.first_feed->is_guessed && camera.first_feed->name == own.name;
      if (may_be_it && (best == nullptr || likeness(camera) > likeness(*best))) best = &camera;
    }
    if (best == nullptr) {
      cameras.push_back(std::move(feed));
      continue;
    }
    Photos& photos = best->photos;
    const auto untouched = std::ranges::upper_bound(photos, time_of(feed.photos.front()), {}, time_of) - photos.begin();
    const auto added = photos.insert(photos.end(), feed.photos.begin(), feed.photos.end());
    std::ranges::inplace_merge(photos.begin() + untouched, added, photos.end(), {}, time_of);
    best->latest_feed = &own;
  }
  return cameras;
}

std::string file_name_of(const Sample* photo) { return photo->name.substr(photo->name.rfind('/') + 1); }

/// What stays the same in the names that one camera gives its files: all but the last number and long ones.
std::string without_counters(const std::string& file_name) {
  static const std::regex counters(R"(\d{3,}|\d+(?=\D*$))");
  constexpr std::size_t longest = 255;
  return std::regex_replace(file_name.substr(0, longest), counters, "#");
}

/// A guessed feed goes on from one of its size whose files' numbers it continues. Those that are too small to be
/// cameras make one together.
std::vector<Group> join_undated(const std::vector<Group>& feeds) {
  struct Numbering {
    std::string first;
    std::string last;
    const Group* feed;
  };
  std::vector<Numbering> numberings;
  numberings.reserve(feeds.size());
  for (const Group& feed : feeds) {
    const auto [first, last] = std::ranges::minmax(feed.photos, comes_before, file_name_of);
    numberings.push_back({file_name_of(first), file_name_of(last), &feed});
  }
  std::ranges::stable_sort(numberings, comes_before, &Numbering::first);

  std::map<std::string, Group> by_name;
  using NamingAndArea = std::pair<std::string, std::int64_t>;
  using CameraAndLastFile = std::pair<std::string, std::string>;
  std::map<NamingAndArea, CameraAndLastFile> latest;
  for (const auto& [first, last, feed] : numberings) {
    const Feed& own = *feed->first_feed;
    std::string name = own.name;
    if (own.is_guessed) {
      auto& [camera, its_last] = latest[{without_counters(first), own.size.area()}];
      if (!camera.empty() && comes_before(its_last, first)) name = camera;
      std::tie(camera, its_last) = std::pair(name, last);
    }
    Photos& photos = by_name.try_emplace(name, &own).first->second.photos;
    photos.insert(photos.end(), feed->photos.begin(), feed->photos.end());
  }
  std::vector<Group> cameras;
  Group strays;
  for (auto& [name, camera] : by_name) {
    if (!camera.first_feed->is_guessed || camera.photos.size() >= least_photos_of_a_camera) {
      cameras.push_back(std::move(camera));
      continue;
    }
    if (strays.photos.empty()) strays.first_feed = camera.first_feed;
    strays.photos.insert(strays.photos.end(), camera.photos.begin(), camera.photos.end());
  }
  if (!strays.photos.empty()) cameras.push_back(std::move(strays));
  return cameras;
}

/// False if the names tell no order. The photos then get one that depends neither on them nor on their arrival.
bool order_by_names(Photos& photos) {
  std::ranges::sort(photos, {}, &Sample::arrival);
  Photos by_name = photos;
  std::ranges::stable_sort(by_name, comes_before, &Sample::name);
  // A host that uses a name again can only mean the order of arrival.
  if (std::ranges::adjacent_find(by_name, {}, &Sample::name) != by_name.end()) return true;
  std::size_t unnumbered = 0;
  for (std::size_t i = 1; i < by_name.size(); ++i)
    unnumbered += are_numbered(by_name[i - 1]->name, by_name[i]->name) ? 0 : 1;
  photos = std::move(by_name);
  if (2 * unnumbered > photos.size()) {
    std::ranges::stable_sort(photos, {}, &Sample::fingerprint);
    return false;
  }
  return true;
}

SeriesCamera dated_camera(const Photos& photos) {
  const std::vector<Milliseconds> pauses = pauses_in(photos);
  constexpr std::size_t often = 10;
  // EXIF has whole seconds, so no pause is taken for shorter than one.
  return {.name = {},
          .is_dated = true,
          .usual_pause = std::max<Milliseconds>(pauses.empty() ? Milliseconds() : pauses[(pauses.size() - 1) / 2],
                                                std::chrono::seconds(1)),
          .recurring_pause = pauses.size() < often ? Milliseconds() : pauses[pauses.size() - often]};
}

}  // namespace

void sort_by_camera_and_time(Series& series) {
  std::ranges::sort(series.samples, {},
                    [](const Sample& photo) { return std::tuple(!photo.time, photo.time, photo.arrival); });
  std::vector<Group> dated(series.feeds.size());
  std::vector<Group> undated(series.feeds.size());
  for (Sample& photo : series.samples) {
    if (photo.is_copy) continue;
    Group& feed = (photo.time ? dated : undated)[photo.feed];
    feed.first_feed = feed.latest_feed = &series.feeds[photo.feed];
    feed.photos.push_back(&photo);
  }
  for (auto* feeds : {&dated, &undated}) std::erase_if(*feeds, [](const Group& feed) { return feed.photos.empty(); });

  std::map<std::string, int> uses_of_name;
  const auto add_camera = [&](const Group& group, SeriesCamera camera) {
    const std::string& name = group.first_feed->name;
    const int use = ++uses_of_name[name];
    camera.name = use == 1 ? name : fmt::format("{} ({})", name, use);
    camera.is_guessed = group.first_feed->is_guessed;
    for (Sample* photo : group.photos) {
      photo->camera = static_cast<std::uint32_t>(series.cameras.size());
      camera.photos += photo->departed ? 0 : 1;
    }
    series.cameras.push_back(std::move(camera));
  };
  for (const Group& camera : join_dated(std::move(dated))) add_camera(camera, dated_camera(camera.photos));
  std::vector<std::uint32_t> place(series.samples.size(), UINT32_MAX);  // of the undated, by arrival; copies go last
  for (std::uint32_t next = 0; Group& camera : join_undated(undated)) {
    add_camera(camera, {.name = {}, .is_in_order = order_by_names(camera.photos)});
    for (const Sample* photo : camera.photos) place[photo->arrival] = next++;
  }
  const auto first_undated = std::ranges::find_if(series.samples, [](const Sample& photo) { return !photo.time; });
  std::ranges::sort(first_undated, series.samples.end(), {},
                    [&](const Sample& photo) { return std::pair(place[photo.arrival], photo.arrival); });
}

}  // namespace velours
