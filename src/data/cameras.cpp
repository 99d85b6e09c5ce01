#include "data/cameras.hpp"

#include <fmt/format.h>

#include "core/name_order.hpp"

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

/// The pause that a tenth of those between sorted times stay within.
std::chrono::milliseconds short_pause(const std::vector<Time>& times) {
  std::vector<std::chrono::milliseconds> pauses;
  for (std::size_t i = 1; i < times.size(); ++i) pauses.push_back(times[i] - times[i - 1]);
  std::ranges::sort(pauses);
  return pauses.empty() ? std::chrono::milliseconds::max() : pauses[pauses.size() / 10];
}

/// Whether two sets only fill each other's holes, as one camera's photos do that were dealt out at random. Those of two
/// cameras follow each other sooner than either's own.
bool share_one_pace(const Photos& ours, const Photos& theirs) {
  constexpr std::ptrdiff_t enough = 100;
  const auto times_from = [&](const Photos& photos) {
    const auto first =
        std::ranges::lower_bound(photos, std::max(time_of(ours.front()), time_of(theirs.front())), {}, time_of);
    std::vector<Time> times(std::min(photos.end() - first, enough));
    std::transform(first, first + std::ssize(times), times.begin(), time_of);
    return times;
  };
  const std::vector<Time> own = times_from(ours);
  const std::vector<Time> other = times_from(theirs);
  std::vector<Time> both;
  std::ranges::merge(own, other, std::back_inserter(both));
  const auto together = short_pause(both);
  return together.count() > 0 && std::max(short_pause(own), short_pause(other)) <= together * 6 / 5;
}

/// Whether two sets of photos in time order alternate, as those of two cameras do. A new folder for each hour does not.
bool take_turns(const Photos& ours, const Photos& theirs) {
  std::size_t turns = 0;
  auto after = theirs.end();
  for (const Sample* photo : ours) {
    const auto place = std::ranges::upper_bound(theirs, time_of(photo), {}, time_of);
    if (turns == 0 || place != after) ++turns;
    after = place;
    if (turns == least_photos_of_a_camera) return !share_one_pace(ours, theirs);
  }
  return false;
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

/// The guessed feeds that are too small to be cameras make one together.
std::vector<Group> join_undated(const std::vector<Group>& feeds) {
  std::map<std::string, Group> by_name;
  for (const Group& feed : feeds) {
    const bool is_stray = feed.first_feed->is_guessed && feed.photos.size() < least_photos_of_a_camera;
    Group& camera = by_name.try_emplace(is_stray ? "" : feed.first_feed->name, feed.first_feed).first->second;
    camera.photos.insert(camera.photos.end(), feed.photos.begin(), feed.photos.end());
  }
  std::vector<Group> cameras;
  cameras.reserve(by_name.size());
  for (auto& [name, camera] : by_name) cameras.push_back(std::move(camera));
  return cameras;
}

/// False if the names tell no order. The photos then get one that depends neither on them nor on their arrival.
bool order_by_names(Photos& photos) {
  std::ranges::sort(photos, {}, &Sample::arrival);
  Photos by_name = photos;
  std::ranges::stable_sort(by_name, comes_before, &Sample::name);
  // A host that uses a name again can only mean the order of arrival.
  if (std::ranges::adjacent_find(by_name, {}, &Sample::name) != by_name.end()) return true;
  std::size_t out_of_sequence = 0;
  for (std::size_t i = 1; i < by_name.size(); ++i)
    out_of_sequence += are_in_sequence(by_name[i - 1]->name, by_name[i]->name) ? 0 : 1;
  photos = std::move(by_name);
  if (2 * out_of_sequence > photos.size()) {
    std::ranges::stable_sort(photos, {}, &Sample::fingerprint);
    return false;
  }
  return true;
}

/// EXIF has whole seconds, so no pause is taken for shorter than one.
std::chrono::milliseconds usual_pause(const Photos& photos) {
  std::vector<std::chrono::milliseconds> pauses{std::chrono::seconds(0)};
  for (std::size_t i = 1; i < photos.size(); ++i) pauses.push_back(time_of(photos[i]) - time_of(photos[i - 1]));
  const auto middle = pauses.begin() + std::ssize(pauses) / 2;
  std::ranges::nth_element(pauses, middle);
  return std::max<std::chrono::milliseconds>(*middle, std::chrono::seconds(1));
}

void add_camera(Series& series, const Group& group, SeriesCamera camera) {
  const std::string& name = group.first_feed->name;
  camera.name = name;
  for (int twin = 2; contains(names_of(series.cameras), camera.name); ++twin)
    camera.name = fmt::format("{} ({})", name, twin);
  for (Sample* photo : group.photos) {
    photo->camera = static_cast<std::uint32_t>(series.cameras.size());
    camera.photos += photo->departed ? 0 : 1;
  }
  series.cameras.push_back(std::move(camera));
}

}  // namespace

void sort_by_camera_and_time(Series& series) {
  std::ranges::stable_sort(series.samples, {}, [](const Sample& photo) { return std::pair(!photo.time, photo.time); });
  std::vector<Group> dated(series.feeds.size());
  std::vector<Group> undated(series.feeds.size());
  for (Sample& photo : series.samples) {
    if (photo.is_copy) continue;
    Group& feed = (photo.time ? dated : undated)[photo.feed];
    feed.first_feed = feed.latest_feed = &series.feeds[photo.feed];
    feed.photos.push_back(&photo);
  }
  for (auto* feeds : {&dated, &undated}) std::erase_if(*feeds, [](const Group& feed) { return feed.photos.empty(); });

  for (const Group& camera : join_dated(std::move(dated))) {
    for (Sample* photo : camera.photos)
      photo->position = std::chrono::duration<double>(time_of(photo) - *series.samples.front().time).count();
    add_camera(series, camera, {.name = {}, .is_dated = true, .usual_pause = usual_pause(camera.photos)});
  }
  std::vector<std::size_t> place(series.samples.size(), SIZE_MAX);  // of the undated, by arrival; copies go last
  for (std::size_t next = 0; Group& camera : join_undated(undated)) {
    const bool is_in_order = order_by_names(camera.photos);
    add_camera(series, camera, {.name = {}, .is_in_order = is_in_order});
    for (const Sample* photo : camera.photos) place[photo->arrival] = next++;
  }
  const auto first_undated = std::ranges::find_if(series.samples, [](const Sample& photo) { return !photo.time; });
  std::ranges::stable_sort(first_undated, series.samples.end(), {},
                           [&](const Sample& photo) { return place[photo.arrival]; });
}

}  // namespace velours
