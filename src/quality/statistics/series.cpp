#include "quality/statistics/series.hpp"

#include <utility>

#include "base/frame_name.hpp"
#include "quality/statistics/judge.hpp"
#include "quality/statistics/pool.hpp"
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
    if (!photo->counts()) continue;
    for (const Amount& amount : photo->amounts) {
      result.classes[amount.class_index].count += amount.count;
      result.classes[amount.class_index].area += amount.area;
      result.area += amount.area;
    }
    result.assumed_area += photo->assumed_area;
    if (!photo->has_objects()) ++result.empty_photos;
    result.from_video |= FrameName::of(photo->name).has_value();
    if (photo->capped) result.capped_photos.push_back(photo->name);
  }
}

void apportion(const TallyRules& rules, const Pool& pool, Composition& result) {
  const auto fill_in = [&](Share& share, std::span<const std::size_t> classes) {
    if (const auto by_area = pool.estimate(classes, false)) {
      share.area_share = by_area->share;
      share.area_interval = by_area->interval();
    }
    if (const auto by_mass = rules.grammage.empty() ? std::nullopt : pool.estimate(classes, true)) {
      share.estimated_mass_share = by_mass->share;
      share.mass_interval = by_mass->interval();
    }
  };
  std::map<double, Share> unseen;  // by grammage: a model may have thousands of classes that the lot lacks
  for (std::size_t index = 0; Share& share : result.classes) {
    if (share.area > 0) {
      fill_in(share, {&index, 1});
    } else {
      const auto [alike, is_new] = unseen.try_emplace(rules.grammage.empty() ? 1 : rules.grammage[index]);
      if (is_new) fill_in(alike->second, {&index, 1});
      alike->second.name = share.name;
      alike->second.count = share.count;
      share = alike->second;
    }
    ++index;
  }
  for (Share group : rules.groups) {
    const std::vector<std::size_t> classes = classes_of(rules, group);
    for (const std::size_t index : classes) {
      group.count += result.classes[index].count;
      group.area += result.classes[index].area;
    }
    fill_in(group, classes);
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
  apportion(series.rules, Pool(series, present, std::mem_fn(&Sample::counts)), result);
  result.cameras = time_seen(series, present, result.lot.working_hours);
  add_missing_cameras(result.lot.expected_cameras, result.cameras);
  judge_limits(series, photos, result);
  return result;
}

}  // namespace velours
