#include "data/tally.hpp"

#include <fmt/format.h>

#include "velours/coco_mask.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

Verdict judge(const Limit& limit, std::optional<double> share, bool lot_is_whole) {
  if (!share) return Verdict::inconclusive;
  if (*share < limit.min.value_or(0) || *share > limit.max.value_or(1)) return Verdict::fail;
  return lot_is_whole ? Verdict::pass : Verdict::inconclusive;
}

Verdict worst(const std::vector<Limit>& limits) {
  for (const Verdict verdict : {Verdict::fail, Verdict::inconclusive, Verdict::pass}) {
    if (std::ranges::count(limits, verdict, &Limit::verdict) > 0) return verdict;
  }
  return Verdict::none;
}

}  // namespace

Tally::Tally(TallyRules rules) : rules_(std::move(rules)) {
  for (const std::string& name : rules_.classes) sums_.classes.push_back({name});
  sums_.rest = rules_.rest;
}

void Tally::add(const std::string& photo_name, const Instances& instances) {
  bool empty = true;
  for (const Instance& instance : instances.items) {
    const std::size_t index = index_of(rules_.classes, instance.class_name);
    if (index == rules_.classes.size()) continue;
    ++sums_.classes[index].count;
    sums_.classes[index].area += instance.mask.area();
    empty = false;
  }
  if (empty) ++sums_.empty_photos;
  if (instances.capped) sums_.capped_photos.push_back(photo_name);
  if (!rules_.rest.empty()) {
    const std::int64_t assumed = uncovered_area(instances);
    sums_.classes[index_of(rules_.classes, rules_.rest)].area += assumed;
    sums_.assumed_area += assumed;
  }
}

std::int64_t Tally::uncovered_area(const Instances& instances) {
  const Size size = instances.photo_size;
  if (region_.size() != size) {
    region_ = rules_.region.empty() ? complement(Mask(size)) : from_coco_polygons(size, {&rules_.region, 1});
  }
  if (region_.empty()) throw Error(fmt::format("region lies outside a photo of {}×{}", size.width, size.height));
  std::int64_t area = region_.area();
  for (const Instance& instance : instances.items) area -= overlap_area(region_, instance.mask);
  return area;
}

Composition Tally::conclude(const Lot& lot) const {
  Composition result = sums_;
  result.lot = lot;
  const auto mass_of = [&](const Names& names) {
    double mass = 0;
    for (const std::string& name : names) {
      const std::size_t index = index_of(rules_.classes, name);
      mass += rules_.grammage[index] * static_cast<double>(sums_.classes[index].area);
    }
    return mass;
  };
  for (const Share& share : result.classes) result.area += share.area;
  const auto apportion = [&](Share& share, const Names& names) {
    if (result.area == 0) return;
    share.area_share = static_cast<double>(share.area) / static_cast<double>(result.area);
    if (!rules_.grammage.empty()) share.estimated_mass_share = mass_of(names) / mass_of(rules_.classes);
  };

  for (Share& share : result.classes) apportion(share, {share.name});
  for (Share group : rules_.groups) {
    for (const std::string& member : group.members) {
      group.count += sums_.share(member).count;
      group.area += sums_.share(member).area;
    }
    apportion(group, group.members);
    result.groups.push_back(std::move(group));
  }
  result.limits = rules_.limits;
  for (Limit& limit : result.limits)
    limit.verdict = judge(limit, result.share(limit.name).area_share, lot.failed.empty());
  result.verdict = worst(result.limits);
  return result;
}

}  // namespace velours
