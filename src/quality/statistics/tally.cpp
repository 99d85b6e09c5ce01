#include "quality/statistics/tally.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/name_order.hpp"
#include "base/text.hpp"
#include "quality/statistics/belt_seen.hpp"
#include "quality/statistics/cameras.hpp"
#include "quality/statistics/drift.hpp"
#include "quality/statistics/repeats.hpp"
#include "velours/coco_mask.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

/// A guessed camera may be listed under any folder that holds its photos.
double belt_in_view(const TallyRules& rules, const PhotoInfo& photo) {
  std::vector<std::string_view> names{photo.camera};
  for (const std::string_view path : {std::string_view(photo.name), std::string_view(photo.file.native())}) {
    if (photo.camera_is_guessed) std::ranges::reverse_copy(split(folder_in(path), '/'), std::back_inserter(names));
  }
  for (const std::string_view name : names) {
    if (const auto found = rules.belt_in_view.find(std::string(name)); found != rules.belt_in_view.end())
      return found->second;
  }
  throw Error(fmt::format("field_of_view lacks the camera {}; add it", in_quotes(photo.camera)));
}

Mask region_at(const TallyRules& rules, Size size) {
  if (rules.region.empty()) return complement(Mask(size));
  Polygon scaled = rules.region;
  const Size drawn_on = rules.region_size.value_or(size);
  for (auto& [x, y] : scaled) {
    x = x * size.width / drawn_on.width;
    y = y * size.height / drawn_on.height;
  }
  Mask region = from_coco_polygons(size, {&scaled, 1});
  if (region.empty()) throw Error(fmt::format("region lies outside a photo of {}×{}", size.width, size.height));
  return region;
}

std::map<std::string, double> by_name(const Measures& measures) {
  std::map<std::string, double> named;
  for (std::size_t i = 0; i < measures.size(); ++i) {
    if (!std::isnan(measures[i])) named[measure_names[i]] = measures[i];
  }
  return named;
}

}  // namespace

void Tally::add(const PhotoInfo& photo, const FrameSignature& signature, const Instances& instances,
                const Stills::Match& match, const belt::Progress* progress, bool departed) {
  Sample sample{.name = photo.name,
                .time = photo.time,
                .time_doubt = photo.time_doubt,
                .feed = feed_of(photo, instances.photo_size),
                .overlap = match.repeats ? belt::Overlap::unknown : belt::Overlap::none,
                .open_area = instances.capped ? instances.photo_size.area() : 0,
                .measures = measures_of(signature, instances, rules().classes),
                .extremes = extremes_of(signature),
                .fingerprint = match.fingerprint,
                .scene = match.scene,
                .is_open_to_doubt = match.is_open_to_doubt && !rules().counts_repeats,
                // With `count_all`, only a time that has moved on shows that the picture should have.
                .is_frozen = match.is_frozen && (photo.time || !rules().counts_repeats),
                .capped = instances.capped,
                .blank = CellStatistics::of(signature.cells).is_flat(),
                .departed = departed,
                .chance = photo.review ? static_cast<float>(photo.review->chance) : 0};
  for (const Instance& instance : instances.items) sample.open_area -= instances.capped ? instance.mask.area() : 0;
  if (!rules().rest.empty()) assume_rest(instances, progress, sample);
  if (progress != nullptr) follow(*progress, instances, sample);
  sample.amounts = amounts_of(instances, sample.assumed_area, sample.feed);
  samples_.add(sample);
  ++sample_count_;
  latest_feed_ = sample.feed;
}

void Tally::add_review(const Instances* baseline, int draw_number, const Instances* audited) {
  const auto amounts = [&](const Instances* instances) -> std::optional<std::vector<Amount>> {
    if (instances == nullptr) return std::nullopt;
    return amounts_of(*instances, assumed_area(*instances, latest_feed_), latest_feed_);
  };
  series_.reviewed[sample_count_ - 1] = {draw_number, amounts(audited), amounts(baseline)};
}

std::vector<Amount> Tally::amounts_of(const Instances& instances, std::int64_t assumed, std::uint32_t feed) {
  const BeltArea& view = belt_area_of(feed);
  std::map<std::size_t, Amount> by_class;
  for (const Instance& instance : instances.items) {
    const std::size_t index = index_of(rules().classes, instance.class_name);
    if (index == rules().classes.size()) continue;
    Amount& amount = by_class[index];
    ++amount.count;
    amount.area += instance.mask.area();
    amount.squared_areas += std::pow(static_cast<double>(instance.mask.area()), 2);
    const auto [across, down] = view.cut_ends(instance.mask);
    amount.cut_ends = {amount.cut_ends[0] + across, amount.cut_ends[1] + down};
  }
  if (!rules().rest.empty()) by_class[index_of(rules().classes, rules().rest)].area += assumed;
  std::vector<Amount> amounts;
  amounts.reserve(by_class.size());
  for (const auto& [index, one] : by_class) {
    amounts.push_back(
        {static_cast<std::uint32_t>(index), one.count, one.area, one.squared_areas, one.count, one.area, one.cut_ends});
  }
  return amounts;
}

std::uint32_t Tally::feed_of(const PhotoInfo& photo, Size size) {
  const std::tuple key(photo.camera, size.width, size.height);
  if (!feeds_.contains(key)) {
    Feed feed{photo.camera, photo.camera_is_guessed, std::string(folder_in(photo.name)), size};
    if (!rules().belt_in_view.empty())
      feed.pixel_square_metres = belt_in_view(rules(), photo) / static_cast<double>(size.area());
    feeds_[key] = static_cast<std::uint32_t>(series_.feeds.size());
    series_.feeds.push_back(std::move(feed));
  }
  return feeds_[key];
}

BeltArea& Tally::belt_area_of(std::uint32_t feed) {
  if (const auto known = belt_areas_.find(feed); known != belt_areas_.end()) return known->second;
  const Size size = series_.feeds[feed].size;
  const Size first = series_.feeds.front().size;
  if (size != first && !rules().region.empty() && !rules().region_size) {
    throw Error(
        fmt::format("region is in pixels, and there are photos of {}×{} and of {}×{}; set region_size to the size "
                    "that it was drawn on",
                    first.width, first.height, size.width, size.height));
  }
  constexpr std::size_t most_feeds = 128;
  if (belt_areas_.size() == most_feeds) belt_areas_.erase(belt_areas_.begin());
  return belt_areas_.emplace(feed, region_at(rules(), size)).first->second;
}

std::int64_t Tally::assumed_area(const Instances& instances, std::uint32_t feed) {
  if (rules().rest.empty()) return 0;
  const Mask& region = belt_area_of(feed).region();
  std::int64_t area = region.area();
  for (const Instance& instance : instances.items) area -= overlap_area(region, instance.mask);
  return area;
}

void Tally::assume_rest(const Instances& instances, const belt::Progress* progress, Sample& sample) {
  std::vector<Mask> ignored;
  for (const Instance& instance : instances.items) {
    if (!contains(rules().classes, instance.class_name)) ignored.push_back(instance.mask);
  }
  sample.assumed_area = assumed_area(instances, sample.feed);
  sample.belt_area = belt_area_of(sample.feed).add(ignored, progress);
}

void Tally::follow(const belt::Progress& progress, const Instances& instances, Sample& sample) {
  objects_.add(progress, instances, rules().rest.empty() ? nullptr : &belt_area_of(sample.feed).region(),
               rules().classes);
  sample.overlap = progress.overlap;
  if (progress.overlap != belt::Overlap::found) return;
  const belt::Pose& pose = progress.pose;
  sample.advance = static_cast<float>(progress.new_travel * (std::abs(pose.direction.x) + std::abs(pose.direction.y)));
  if (!rules().belt_width || progress.new_travel == 0) return;
  const Mask* region = rules().region.empty() ? nullptr : &belt_area_of(sample.feed).region();
  series_.feeds[sample.feed].pixel_square_metres =
      std::pow(*rules().belt_width / belt_width_in_pixels(instances.photo_size, region, pose), 2);
}

void Tally::weigh_feeds() {
  std::vector<Feed>& feeds = series_.feeds;
  if (rules().belt_width) {
    // A feed in which the belt was not seen to move is most likely another folder of one in which it was.
    std::map<std::pair<int, int>, std::optional<double>> by_size;
    for (const Feed& feed : feeds) {
      if (feed.pixel_square_metres) by_size[{feed.size.width, feed.size.height}] = feed.pixel_square_metres;
    }
    for (Feed& feed : feeds) {
      if (!feed.pixel_square_metres) feed.pixel_square_metres = by_size[{feed.size.width, feed.size.height}];
    }
  }
  const bool have_sizes =
      std::ranges::all_of(feeds, [](const Feed& feed) { return feed.pixel_square_metres.has_value(); });
  // Only their ratios matter, and photos of one size then weigh exactly their pixels.
  double lightest = HUGE_VAL;
  for (Feed& feed : feeds) {
    feed.pixel_weight = have_sizes ? *feed.pixel_square_metres : 1 / static_cast<double>(feed.size.area());
    lightest = std::min(lightest, feed.pixel_weight);
  }
  for (Feed& feed : feeds) feed.pixel_weight /= lightest;
}

Composition Tally::conclude(const Lot& lot, std::span<const belt::Passed> remaining, bool may_have_missed_repeats,
                            const KnownAccuracy& known) && {
  series_.samples = std::move(samples_).unpack();
  series_.may_hide_repeats = may_have_missed_repeats && !rules().counts_repeats;
  objects_.add(remaining, rules().classes);
  std::move(objects_).hand_to(series_);
  weigh_feeds();
  mark_repeats(series_);
  sort_by_camera_and_time(series_);
  follow_belts(series_);
  flag_departures(series_);
  reviews.hand_to(series_, known, lot);

  Composition result = compose(series_, series_.all(), lot);
  std::move(reviews).describe(result);
  result.departed_photos += series_.unknown_departed;
  result.lacks_belt_direction = rules().belt_width && std::ranges::any_of(series_.feeds, [](const Feed& feed) {
                                  return !feed.pixel_square_metres;
                                });
  result.measures = by_name(usual_measures(series_.all()));
  for (Camera& camera : result.cameras) {
    camera.measures = by_name(std::ranges::find(series_.cameras, camera.name, &SeriesCamera::name)->usual);
  }
  result.series = std::make_shared<const Series>(std::move(series_));
  return result;
}

}  // namespace velours
