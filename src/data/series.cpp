#include "data/series.hpp"

#include <utility>

#include "core/frame_name.hpp"
#include "data/interval.hpp"

namespace velours {
namespace {

/// Estimates shares from the photos that count.
class Pool {
 public:
  Pool(const TallyRules& rules, Samples photos)
      : rules_(rules), rest_(index_of(rules.classes, rules.rest)), photos_(std::move(photos)) {
    std::erase_if(photos_, [](const Sample* photo) { return photo->repeats || photo->amounts.empty(); });
  }

  /// `classes` are sorted indices. None without material.
  [[nodiscard]] std::optional<Estimate> estimate(std::span<const std::size_t> classes, bool by_mass) const {
    std::vector<Observation> observations;
    for (const Sample* photo : photos_) {
      Observation seen;
      for (const Amount& amount : photo->amounts) {
        const double weight = by_mass ? rules_.grammage[amount.class_index] : 1;
        const double size = weight * static_cast<double>(amount.area);
        const double squares = weight * weight * amount.squared_areas;
        seen.whole += size;
        seen.whole_squares += squares;
        seen.found += size - (amount.class_index == rest_ ? weight * static_cast<double>(photo->assumed_area) : 0);
        if (!std::ranges::binary_search(classes, amount.class_index)) continue;
        seen.part += size;
        seen.part_squares += squares;
      }
      if (seen.whole > 0) observations.push_back(seen);
    }
    return observations.empty() ? std::nullopt : std::optional(Estimate::of(observations));
  }

  void apportion(Share& share, std::span<const std::size_t> classes) const {
    if (const auto by_area = estimate(classes, false)) {
      share.area_share = by_area->share;
      share.area_interval = by_area->interval();
    }
    if (const auto by_mass = rules_.grammage.empty() ? std::nullopt : estimate(classes, true)) {
      share.estimated_mass_share = by_mass->share;
      share.mass_interval = by_mass->interval();
    }
  }

 private:
  const TallyRules& rules_;
  std::size_t rest_;
  Samples photos_;
};

std::vector<std::size_t> classes_of(const TallyRules& rules, const Share& share) {
  if (share.members.empty()) return {index_of(rules.classes, share.name)};
  std::vector<std::size_t> indices;
  indices.reserve(share.members.size());
  for (const std::string& member : share.members) indices.push_back(index_of(rules.classes, member));
  std::ranges::sort(indices);
  return indices;
}

Verdict judge(const Limit& limit, std::optional<Estimate> estimate, double times = 1) {
  if (!estimate) return Verdict::inconclusive;
  const auto [low, high] = estimate->interval(times);
  // One object is proof enough against a limit that allows none.
  if ((limit.max == 0 && estimate->share > 0) || (limit.min == 1 && estimate->share < 1)) return Verdict::fail;
  if (high < limit.min.value_or(0) || low > limit.max.value_or(1)) return Verdict::fail;
  return low >= limit.min.value_or(0) && high <= limit.max.value_or(1) ? Verdict::pass : Verdict::inconclusive;
}

/// To two digits. None beyond a million.
std::optional<std::int64_t> photos_to_settle(const Limit& limit, const Estimate& estimate, std::size_t photos) {
  constexpr std::int64_t most = 1'000'000;
  for (std::int64_t more = 1, step = 1; more <= most; more += step) {
    const double times = 1 + static_cast<double>(more) / static_cast<double>(photos);
    if (judge(limit, estimate, times) != Verdict::inconclusive) return more;
    if (more == 100 * step) step *= 10;
  }
  return std::nullopt;
}

Verdict worst(const std::vector<Limit>& limits) {
  for (const Verdict verdict : {Verdict::fail, Verdict::inconclusive, Verdict::pass}) {
    if (std::ranges::count(limits, verdict, &Limit::verdict) > 0) return verdict;
  }
  return Verdict::none;
}

void list_stretches(const Series& series, const Samples& photos, Composition& result) {
  const Sample* previous = nullptr;
  int latest_flag = Sample::unflagged;
  for (const Sample* photo : photos) {
    if (photo->repeats) {
      if (previous == nullptr || !previous->repeats)
        result.stills.push_back({(previous != nullptr ? previous : photo)->name, {}});
      result.stills.back().last = photo->name;
      ++result.stills.back().repeats;
    }
    if (photo->flag != Sample::unflagged) {
      if (std::exchange(latest_flag, photo->flag) != photo->flag) {
        result.flagged.push_back({photo->name, {}, 0, series.departures[photo->flag]});
      }
      result.flagged.back().last = photo->name;
      ++result.flagged.back().photos;
    }
    previous = photo;
  }
}

void sum_up(const TallyRules& rules, const Samples& photos, Composition& result) {
  for (const std::string& name : rules.classes) result.classes.push_back({name});
  for (const Sample* photo : photos) {
    if (photo->repeats) continue;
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
  Share unseen;
  pool.apportion(unseen, {});
  for (std::size_t index = 0; Share& share : result.classes) {
    if (share.area > 0) {
      pool.apportion(share, {&index, 1});
    } else {
      unseen.name = share.name;
      unseen.count = share.count;
      share = unseen;
    }
    ++index;
  }
  for (Share group : rules.groups) {
    const std::vector<std::size_t> classes = classes_of(rules, group);
    for (const std::size_t index : classes) {
      group.count += result.classes[index].count;
      group.area += result.classes[index].area;
    }
    pool.apportion(group, classes);
    result.groups.push_back(std::move(group));
  }
}

}  // namespace

Composition compose(const Series& series, const Samples& photos, Lot lot) {
  const TallyRules& rules = series.rules;
  Composition result;
  result.rest = rules.rest;
  result.lot = std::move(lot);
  list_stretches(series, photos, result);
  sum_up(rules, photos, result);
  const Pool pool(rules, photos);
  apportion(rules, pool, result);

  Samples trusted = photos;
  const bool has_doubts = std::erase_if(trusted, [&](const Sample* photo) { return series.is_doubtful(*photo); }) > 0;
  const Pool trusted_pool(rules, std::move(trusted));
  for (Limit limit : rules.limits) {
    const std::vector<std::size_t> classes = classes_of(rules, result.share(limit.name));
    const std::optional<Estimate> estimate = pool.estimate(classes, limit.by_mass);
    limit.verdict = judge(limit, estimate);
    if (estimate && limit.verdict == Verdict::inconclusive) {
      limit.photos_to_settle = photos_to_settle(limit, *estimate, result.counted_photos());
    }
    if (has_doubts) {
      const std::optional<Estimate> without = trusted_pool.estimate(classes, limit.by_mass);
      if (without) limit.share_without_flagged = without->share;
      limit.hinges_on_flagged = judge(limit, without) != limit.verdict;
    }
    if (limit.hinges_on_flagged || (limit.verdict == Verdict::pass && !result.lot.failed.empty())) {
      limit.verdict = Verdict::inconclusive;
    }
    result.limits.push_back(std::move(limit));
  }
  result.verdict = worst(result.limits);
  return result;
}

}  // namespace velours
