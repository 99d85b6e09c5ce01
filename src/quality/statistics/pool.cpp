#include "quality/statistics/pool.hpp"

#include "quality/statistics/edge_effect.hpp"

namespace velours {

Pool::Pool(const Series& series, const Samples& photos, const std::function<bool(const Sample&)>& takes,
           std::span<const TimeSpan> hours)
    : series_(series), belts_(belt_seen(series, photos, takes, hours)) {
  std::ranges::copy_if(photos, std::back_inserter(photos_), [&](const Sample* photo) { return takes(*photo); });
}

Observation Pool::observe(const Sample& photo, Classes classes, Basis basis) const {
  Observation seen{
      .camera = static_cast<int>(photo.camera),
      .position = photo.time ? std::chrono::duration<double>(*photo.time - *series_.samples.front().time).count() : NAN,
      .in_order = series_.cameras[photo.camera].is_in_order};
  for (const Amount& amount : photo.amounts) {
    const double weight = series_.pixel_weight(photo) * density(amount.class_index, basis);
    const bool by_count = basis == Basis::count;
    const double size = by_count ? amount.count : weight * static_cast<double>(amount.area);
    const double squares = by_count ? amount.count : weight * weight * amount.squared_areas;
    const bool is_rest = !by_count && series_.rules.classes[amount.class_index] == series_.rules.rest;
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
double Pool::heaviness(Classes classes) const {
  double area = 0;
  double mass = 0;
  for (const Sample* photo : photos_) {
    const double found = observe(*photo, {}, Basis::area).found;
    area += found > 0 ? found : 0;
    mass += found > 0 ? observe(*photo, {}, Basis::mass).found : 0;
  }
  const double usual = area > 0 ? mass / area : std::ranges::min(series_.rules.grammage);
  double heaviest = usual;
  for (const std::size_t index : classes) heaviest = std::max(heaviest, series_.rules.grammage[index]);
  return heaviest / usual;
}

std::optional<Estimate> Pool::estimate(Classes classes, Basis basis) const {
  const TrueShares* shares = series_.error_rates ? true_shares(basis) : nullptr;
  std::optional<Estimate> found = shares != nullptr ? shares->estimate(classes) : by_model(classes, basis);
  if (found && basis == Basis::count) found->stretch = edge_effect(series_, photos_, classes, *found);
  return found;
}

const TrueShares* Pool::true_shares(Basis basis) const {
  if (!true_shares_.contains(basis) && !by_model({}, basis)) return nullptr;
  const auto sampled = [this, basis](Classes classes) { return by_model(classes, basis).value(); };
  return &true_shares_.try_emplace(basis, series_, photos_, basis, sampled).first->second;
}

std::optional<Estimate> Pool::by_model(Classes classes, Basis basis) const {
  // Photos that overlap are pooled until they add up to a frame, and then are like photos that do not.
  std::vector<Observation> frames;
  frames.reserve(photos_.size());
  double filled = 1;
  double whole = 0;
  double in_doubt = 0;
  for (const Sample* photo : photos_) {
    const Observation seen = observe(*photo, classes, basis);
    if (filled >= 1 || photo->advance >= 1 || seen.camera != frames.back().camera) {
      frames.push_back(seen);
      filled = 0;
    } else {
      frames.back() += seen;
    }
    filled += photo->advance;
    whole += seen.whole;
    const auto belt = belts_.find(photo->camera);
    in_doubt += seen.whole * (belt != belts_.end() ? belt->second.variance_factor() : 1);
  }
  if (whole <= 0) return std::nullopt;
  Estimate estimate = Estimate::of(frames, basis == Basis::mass ? heaviness(classes) : 1);
  // On real belts the tracker splits or joins some objects, so a count is never as sure as the belt seen would make it.
  const double miscounted = basis == Basis::count ? 0.1 : 0;
  estimate.unseen = std::min(in_doubt / whole + miscounted, 1.0);
  estimate.draws /= estimate.unseen;
  return estimate;
}

double Pool::share_of_sightings(Classes classes, Basis basis) const {
  double part = 0;
  double whole = 0;
  for (const Sample* photo : photos_) {
    for (const Amount& amount : photo->amounts) {
      const double weight = series_.pixel_weight(*photo) * density(amount.class_index, basis);
      const double size = basis == Basis::count ? amount.sightings : weight * static_cast<double>(amount.shown_area);
      whole += size;
      part += std::ranges::binary_search(classes, amount.class_index) ? size : 0;
    }
  }
  return part / whole;
}

Interval Pool::range_beyond_caps(Classes classes, Basis basis) const {
  const bool has_rest = std::ranges::binary_search(classes, index_of(series_.rules.classes, series_.rules.rest));
  double part = 0;
  double whole = 0;
  double open = 0;
  for (const Sample* photo : photos_) {
    const Observation seen = observe(*photo, classes, basis);
    const double wrongly_assumed = photo->capped ? seen.whole - seen.found : 0;
    part += seen.part - (has_rest ? wrongly_assumed : 0);
    whole += seen.whole - wrongly_assumed;
    open += series_.pixel_weight(*photo) * photo->advance * static_cast<double>(photo->open_area);
  }
  // Any number of objects may fit into what is open.
  if (basis == Basis::count && open > 0) return {0, 1};
  double most_of_these = 0;
  double most_of_others = 0;
  for (std::size_t index = 0; index < series_.rules.classes.size(); ++index) {
    double& most = std::ranges::binary_search(classes, index) ? most_of_these : most_of_others;
    most = std::max(most, open * density(index, basis));
  }
  return {part / (whole + most_of_others), (part + most_of_these) / (whole + most_of_these)};
}

std::map<std::uint32_t, Pool::Totals> Pool::by_camera(Classes classes, Basis basis) const {
  std::map<std::uint32_t, Totals> cameras;
  for (const Sample* photo : photos_) {
    const Observation seen = observe(*photo, classes, basis);
    Totals& sum = cameras[photo->camera];
    sum = {sum.part + seen.part, sum.whole + seen.whole, sum.found + seen.found, sum.frames + photo->advance};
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
