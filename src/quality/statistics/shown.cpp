#include "quality/statistics/shown.hpp"

#include <numeric>

namespace velours {

double sum_over(Classes classes, std::span<const double> by_class) {
  double sum = 0;
  for (const std::size_t index : classes) sum += by_class[index];
  return sum;
}

std::vector<std::size_t> others_than(Classes classes, std::size_t class_count) {
  std::vector<std::size_t> others;
  for (std::size_t index = 0; index < class_count; ++index) {
    if (!std::ranges::binary_search(classes, index)) others.push_back(index);
  }
  return others;
}

Shown::Shown(const Series& its_series, const Samples& its_photos, Basis its_basis)
    : series(its_series),
      photos(its_photos),
      basis(its_basis),
      amounts(series.rules.classes.size()),
      counted(amounts),
      sizes_(amounts),
      squares_(amounts) {
  for (const Sample* photo : photos) {
    frames += photo->advance;
    pixels += photo->advance * series.pixel_weight(*photo) * static_cast<double>(series.feeds[photo->feed].size.area());
    for (const Amount& amount : baseline_of(*photo))
      amounts[amount.class_index] += photo->advance * size_of(*photo, amount);
    for (const Amount& amount : photo->amounts) {
      const double weight = series.pixel_weight(*photo) * density(amount.class_index);
      counted[amount.class_index] += basis == Basis::count ? amount.count : weight * static_cast<double>(amount.area);
      add_objects(*photo, amount, photo->assumed_area);
    }
    const ReviewedPhoto* review = series.review_of(*photo);
    if (review == nullptr || !review->audited) continue;
    for (const Amount& amount : *review->audited) add_objects(*photo, amount, amount.area);
  }
  whole = std::accumulate(amounts.begin(), amounts.end(), 0.0);
}

void Shown::add_objects(const Sample& photo, const Amount& amount, std::int64_t assumed) {
  const bool is_rest = series.rules.classes[amount.class_index] == series.rules.rest;
  if (amount.count == 0 || (is_rest && amount.area <= assumed)) return;
  const double weight = series.pixel_weight(photo) * density(amount.class_index);
  sizes_[amount.class_index] += weight * static_cast<double>(amount.area - (is_rest ? assumed : 0));
  squares_[amount.class_index] += weight * weight * amount.squared_areas;
}

const std::vector<Amount>& Shown::baseline_of(const Sample& photo) const {
  const ReviewedPhoto* review = series.review_of(photo);
  return review != nullptr && review->baseline ? *review->baseline : photo.amounts;
}

double Shown::size_of(const Sample& photo, const Amount& amount) const {
  if (basis == Basis::count) {
    if (photo.advance >= 1 || amount.sightings == 0) return amount.sightings;
    // An object stays in view while the belt moves by a frame and by the object's own length.
    const auto frame = static_cast<double>(series.feeds[photo.feed].size.area());
    return amount.sightings / (1 + std::sqrt(static_cast<double>(amount.shown_area) / amount.sightings / frame));
  }
  return series.pixel_weight(photo) * density(amount.class_index) * static_cast<double>(amount.shown_area);
}

Shown::Outsized Shown::outsized_in(const Sample& photo, Classes classes, double usual) const {
  if (basis == Basis::count) return {};
  double sum = 0;
  double squares = 0;
  for (const Amount& amount : baseline_of(photo)) {
    const double weight = series.pixel_weight(photo) * density(amount.class_index);
    const double size = weight * static_cast<double>(amount.area);
    const double square = weight * weight * amount.squared_areas;
    if (square <= 2 * usual * size || !std::ranges::binary_search(classes, amount.class_index)) continue;
    sum += size;
    squares += square;
  }
  return {sum, sum > 0 ? squares / sum : 0};
}

Shown::Outsized Shown::outsized(Classes classes) const {
  const double usual = object_size(classes);
  double sum = 0;
  double squares = 0;
  for (const Sample* photo : photos) {
    if (const ReviewedPhoto* review = series.review_of(*photo); review != nullptr && review->audited) continue;
    const Outsized own = outsized_in(*photo, classes, usual);
    sum += own.sum;
    squares += own.sum * own.size;
  }
  if (sum <= 0) return {};
  return {sum, std::min(squares / sum, object_size(others_than(classes, sizes_.size())))};
}

// A class that was hardly seen cannot tell, so two objects of the lot's usual area are mixed in.
double Shown::object_size(Classes classes) const {
  if (basis == Basis::count) return 1;
  double areas = 0;
  double squared_areas = 0;
  for (std::size_t index = 0; index < sizes_.size(); ++index) {
    areas += sizes_[index] / density(index);
    squared_areas += squares_[index] / std::pow(density(index), 2);
  }
  double heaviest = 0;
  for (const std::size_t index : classes) heaviest = std::max(heaviest, density(index));
  const double usual = heaviest * (areas > 0 ? squared_areas / areas : 0.05 * pixels / frames);
  const double size = sum_over(classes, sizes_);
  const double squares = sum_over(classes, squares_);
  const double objects = squares > 0 ? size * size / squares : 0;
  constexpr double borrowed_objects = 2;
  return (size + borrowed_objects * usual) / (objects + borrowed_objects);
}

}  // namespace velours
