#include "quality/statistics/series.hpp"

#include <utility>

#include "quality/statistics/judge.hpp"
#include "quality/statistics/pool.hpp"
#include "quality/statistics/throughput.hpp"
#include "quality/statistics/time_seen.hpp"

namespace velours {
namespace {

void list_stills(const Samples& photos, Composition& result) {
  std::map<std::uint32_t, std::size_t> still_of_scene;
  for (const Sample* photo : photos) {
    if (!photo->repeats) continue;
    const auto [known, is_new] = still_of_scene.try_emplace(photo->scene, result.stills.size());
    if (is_new) result.stills.push_back({photo->name, {}});
    result.stills[known->second].last = photo->name;
    ++result.stills[known->second].repeats;
  }
  for (const Sample* photo : photos) {
    const auto still = still_of_scene.find(photo->scene);
    if (photo->counts() && still != still_of_scene.end()) result.stills[still->second].first = photo->name;
  }
}

void list_flagged(const Series& series, const Samples& photos, Composition& result) {
  int latest_flag = Sample::unflagged;
  for (const Sample* photo : photos) {
    if (photo->flag == Sample::unflagged) continue;
    if (std::exchange(latest_flag, photo->flag) != photo->flag) {
      result.flagged.push_back({photo->name, {}, 0, series.departures[photo->flag]});
    }
    result.flagged.back().last = photo->name;
    ++result.flagged.back().photos;
  }
}

void sum_up(const TallyRules& rules, const Samples& photos, Composition& result) {
  for (const std::string& name : rules.classes) result.classes.push_back({name});
  for (const Sample* photo : photos) {
    if (photo->is_copy) ++result.copies;
    if (photo->time_doubt == TimeDoubt::wrong_clock) ++result.wrong_clock_photos;
    if (photo->is_copy) continue;
    // Without a time, the very same picture may be a copy.
    if (photo->repeats && photo->is_frozen && !photo->time) continue;
    for (const Amount& amount : photo->amounts) result.classes[amount.class_index].sightings += amount.sightings;
    if (photo->repeats) continue;
    if (photo->overlap == belt::Overlap::found) ++result.overlapping_photos;
    for (const Amount& amount : photo->amounts) {
      result.classes[amount.class_index].count += amount.count;
      result.classes[amount.class_index].area += amount.area;
      result.area += amount.area;
    }
    result.assumed_area += photo->assumed_area;
    if (!photo->has_objects()) ++result.empty_photos;
    if (photo->capped) result.capped_photos.push_back(photo->name);
  }
}

void estimate(const TallyRules& rules, const Pool& pool, Classes classes, Share& share) {
  const auto fill_in = [&](Basis basis, std::optional<double>& figure, std::optional<Interval>& interval) {
    const std::optional<Estimate> found = pool.estimate(classes, basis);
    if (found) std::tie(figure, interval) = std::pair(found->share, found->interval());
    if (found && basis == Basis::area) share.model_area_share = found->share - found->correction;
  };
  fill_in(Basis::area, share.area_share, share.area_interval);
  fill_in(Basis::count, share.count_share, share.count_interval);
  if (!rules.grammage.empty()) fill_in(Basis::mass, share.estimated_mass_share, share.mass_interval);
}

void apportion(const Series& series, const Pool& pool, std::vector<Share>& classes) {
  const TallyRules& rules = series.rules;
  std::map<double, Share> unseen;  // by grammage: a model may have thousands of classes that the lot lacks
  for (std::size_t index = 0; Share& share : classes) {
    if (share.area > 0 || share.count > 0 || share.sightings > 0 || series.labelled_classes.contains(index)) {
      estimate(rules, pool, {&index, 1}, share);
    } else {
      const auto [alike, is_new] = unseen.try_emplace(rules.grammage.empty() ? 1 : rules.grammage[index]);
      if (is_new) estimate(rules, pool, {&index, 1}, alike->second);
      alike->second.name = share.name;
      share = alike->second;
    }
    ++index;
  }
}

void add_groups(const TallyRules& rules, const Pool& pool, Composition& result) {
  for (Share group : rules.groups) {
    const std::vector<std::size_t> classes = classes_of(rules, group);
    for (const std::size_t index : classes) {
      const Share& member = result.classes[index];
      group.count += member.count;
      group.sightings += member.sightings;
      group.area += member.area;
      for (const auto figure : {&Share::square_metres, &Share::pieces_per_minute, &Share::estimated_kg_per_hour}) {
        if (member.*figure) group.*figure = (group.*figure).value_or(0) + *(member.*figure);
      }
    }
    estimate(rules, pool, classes, group);
    result.groups.push_back(std::move(group));
  }
}

}  // namespace

Composition compose(const Series& series, Samples photos, Lot lot) {
  std::ranges::stable_sort(photos, {}, &Sample::camera);
  Samples present = photos;
  std::erase_if(present, [](const Sample* photo) { return photo->departed; });

  Composition result;
  result.rest = series.rules.rest;
  result.lot = std::move(lot);
  result.lot.done = present.size();
  result.departed_photos =
      std::ranges::count_if(photos, [](const Sample* photo) { return photo->departed && !photo->is_copy; });
  list_stills(present, result);
  list_flagged(series, present, result);
  sum_up(series.rules, present, result);
  const Pool pool(series, present, &Sample::counts, result.lot.working_hours);
  if (series.error_rates) {
    const TrueShares* shares = pool.true_shares(Basis::area);
    result.model_errors.check = shares != nullptr ? shares->check() : ModelCheck::measured;
  }
  apportion(series, pool, result.classes);
  add_throughput(series, pool, result.classes);
  add_groups(series.rules, pool, result);
  result.cameras = time_seen(series, present, result.lot.working_hours);
  for (const auto& [index, belt] : pool.belts()) {
    const auto camera = std::ranges::find(result.cameras, series.cameras[index].name, &Camera::name);
    if (camera != result.cameras.end()) camera->belt_seen = belt.part();
  }
  add_missing_cameras(result.lot.expected_cameras, result.cameras);
  judge_limits(series, photos, result);
  return result;
}

}  // namespace velours
