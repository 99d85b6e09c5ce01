#include "quality/statistics/pool.hpp"

namespace velours {

Observation Pool::observe(const Sample& photo, std::span<const std::size_t> classes, bool by_mass) const {
  Observation seen{
      .camera = static_cast<int>(photo.camera),
      .position = photo.time ? std::chrono::duration<double>(*photo.time - *series_.samples.front().time).count() : NAN,
      .in_order = series_.cameras[photo.camera].is_in_order};
  for (const Amount& amount : photo.amounts) {
    const double weight = series_.pixel_weight(photo) * density(amount.class_index, by_mass);
    const double size = weight * static_cast<double>(amount.area);
    const double squares = weight * weight * amount.squared_areas;
    const bool is_rest = series_.rules.classes[amount.class_index] == series_.rules.rest;
    seen.whole += size;
    seen.whole_squares += squares;
    seen.found += size - (is_rest ? weight * static_cast<double>(photo.assumed_area) : 0);
    if (!std::ranges::binary_search(classes, amount.class_index)) continue;
    seen.part += size;
    seen.part_squares += squares;
  }
  return seen;
}

/// The grammage of the heaviest of these classes over that of the objects that were found, and at least 1.
double Pool::heaviness(std::span<const std::size_t> classes) const {
  double area = 0;
  double mass = 0;
  for (const Sample* photo : photos_) {
    const double found = observe(*photo, {}, /*by_mass=*/false).found;
    area += found > 0 ? found : 0;
    mass += found > 0 ? observe(*photo, {}, /*by_mass=*/true).found : 0;
  }
  const double usual = area > 0 ? mass / area : std::ranges::min(series_.rules.grammage);
  double heaviest = usual;
  for (const std::size_t index : classes) heaviest = std::max(heaviest, series_.rules.grammage[index]);
  return heaviest / usual;
}

std::optional<Estimate> Pool::estimate(std::span<const std::size_t> classes, bool by_mass) const {
  std::vector<Observation> observations;
  observations.reserve(photos_.size());
  for (const Sample* photo : photos_) observations.push_back(observe(*photo, classes, by_mass));
  const bool has_material = std::ranges::any_of(observations, [](const Observation& seen) { return seen.whole > 0; });
  return has_material ? std::optional(Estimate::of(observations, by_mass ? heaviness(classes) : 1)) : std::nullopt;
}

Interval Pool::range_beyond_caps(std::span<const std::size_t> classes, bool by_mass) const {
  const bool has_rest = std::ranges::binary_search(classes, index_of(series_.rules.classes, series_.rules.rest));
  double part = 0;
  double whole = 0;
  double open = 0;
  for (const Sample* photo : photos_) {
    const Observation seen = observe(*photo, classes, by_mass);
    const double wrongly_assumed = photo->capped ? seen.whole - seen.found : 0;
    part += seen.part - (has_rest ? wrongly_assumed : 0);
    whole += seen.whole - wrongly_assumed;
    open += series_.pixel_weight(*photo) * static_cast<double>(photo->open_area);
  }
  double most_of_these = 0;
  double most_of_others = 0;
  for (std::size_t index = 0; index < series_.rules.classes.size(); ++index) {
    double& most = std::ranges::binary_search(classes, index) ? most_of_these : most_of_others;
    most = std::max(most, open * density(index, by_mass));
  }
  return {part / (whole + most_of_others), (part + most_of_these) / (whole + most_of_these)};
}

std::map<std::uint32_t, Pool::Totals> Pool::by_camera(std::span<const std::size_t> classes, bool by_mass) const {
  std::map<std::uint32_t, Totals> cameras;
  for (const Sample* photo : photos_) {
    const Observation seen = observe(*photo, classes, by_mass);
    Totals& sum = cameras[photo->camera];
    sum = {sum.part + seen.part, sum.whole + seen.whole, sum.found + seen.found};
  }
  return cameras;
}

std::vector<std::size_t> classes_of(const TallyRules& rules, const Share& share) {
  if (share.members.empty()) return {index_of(rules.classes, share.name)};
  std::vector<std::size_t> indices;
  indices.reserve(share.members.size());
  for (const std::string& member : share.members) indices.push_back(index_of(rules.classes, member));
  std::ranges::sort(indices);
  return indices;
}

}  // namespace velours
