#include "quality/statistics/followed_objects.hpp"

namespace velours {
namespace {

Amount& amount_of(Sample& sample, std::uint32_t class_index) {
  const auto place = std::ranges::lower_bound(sample.amounts, class_index, {}, &Amount::class_index);
  const bool is_there = place != sample.amounts.end() && place->class_index == class_index;
  return is_there ? *place : *sample.amounts.insert(place, {class_index});
}

}  // namespace

void FollowedObjects::add(const belt::Progress& progress, const Instances& instances, const Mask* region,
                          const Names& classes) {
  if (progress.overlap == belt::Overlap::found) {
    is_followed_.resize(std::max<std::size_t>(is_followed_.size(), progress.photo + 1));
    is_followed_[progress.photo] = is_followed_[progress.stretch] = true;
  }
  for (const Instance& instance : instances.items) {
    const auto identity = progress.identities.find(instance.id);
    if (region == nullptr || identity == progress.identities.end() || instance.mask.empty()) continue;
    double& most = part_inside_[identity->second.id];
    most = std::max(
        most, static_cast<double>(overlap_area(*region, instance.mask)) / static_cast<double>(instance.mask.area()));
  }
  add(progress.passed, classes);
}

void FollowedObjects::add(std::span<const belt::Passed> passed, const Names& classes) {
  for (const belt::Passed& object : passed) {
    const auto inside = part_inside_.extract(object.id);
    if (object.is_of_lone_photo) continue;
    objects_.push_back({object.first_photo, static_cast<std::uint16_t>(index_of(classes, object.class_name)),
                        static_cast<std::uint16_t>(std::lround(inside ? inside.mapped() * UINT16_MAX : 0)),
                        static_cast<float>(object.area)});
  }
}

void FollowedObjects::hand_to(Series& series) && {
  std::ranges::stable_sort(objects_, {}, &Object::scene);
  // Only a scene's first photo was followed, but which of its photos counts is not yet known.
  std::vector<const Sample*> firsts(is_followed_.size());
  for (Sample& sample : series.samples) {
    if (sample.scene >= is_followed_.size() || !is_followed_[sample.scene]) continue;
    const Sample*& first = firsts[sample.scene];
    if (first == nullptr) first = &sample;
    // An empty belt's photos all count, as it may have run.
    if (first != &sample && sample.amounts.empty()) continue;
    const auto pixels = static_cast<double>(series.feeds[sample.feed].size.area());
    const double scale = pixels / static_cast<double>(series.feeds[first->feed].size.area());
    sample.overlap = first->overlap;
    sample.advance = first->advance;
    sample.belt_area = std::llround(scale * static_cast<double>(first->belt_area));
    sample.assumed_area = sample.belt_area;
    for (Amount& amount : sample.amounts)
      std::tie(amount.count, amount.area, amount.squared_areas) = std::tuple(0, 0, 0);
    for (const Object& object : std::ranges::equal_range(objects_, sample.scene, {}, &Object::scene)) {
      const double area = object.area * pixels;
      Amount& amount = amount_of(sample, object.class_index);
      ++amount.count;
      amount.area += std::llround(area);
      amount.squared_areas += area * area;
      sample.assumed_area -= std::llround(area * object.part_inside / UINT16_MAX);
    }
    if (!series.rules.rest.empty())
      amount_of(sample, static_cast<std::uint32_t>(index_of(series.rules.classes, series.rules.rest))).area +=
          sample.assumed_area;
  }
}

}  // namespace velours
