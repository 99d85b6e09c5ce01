#include "quality/statistics/edge_effect.hpp"

namespace velours {
namespace {

/// The objects of some classes, along one axis of the picture.
struct CutObjects {
  double counted = 0;
  double cut_ends = 0;

  /// The part of the count that remains if each end in view counts as half an object, which has no bias. It is never 0,
  /// as an object that spans the view is still one. None without objects.
  [[nodiscard]] std::optional<double> kept() const {
    constexpr double least = 0.1;
    return counted > 0 ? std::optional(std::max(1 - cut_ends / 2 / counted, least)) : std::nullopt;
  }
};

/// The classes' own objects, and the others. An audit's labels add those that the model misses.
std::array<CutObjects, 2> cut_objects(const Series& series, const Samples& photos, Classes classes, std::size_t axis) {
  std::array<CutObjects, 2> sides;
  for (const Sample* photo : photos) {
    const auto add = [&](const Amount& amount, double objects) {
      CutObjects& side = sides[std::ranges::binary_search(classes, amount.class_index) ? 0 : 1];
      side.counted += objects;
      side.cut_ends += photo->overlap == belt::Overlap::found ? 0 : amount.cut_ends[axis];
    };
    for (const Amount& amount : photo->amounts) add(amount, amount.count);
    const ReviewedPhoto* review = series.review_of(*photo);
    if (review == nullptr || !review->audited) continue;
    for (const Amount& amount : *review->audited) add(amount, double{photo->advance} * amount.sightings);
  }
  return sides;
}

/// The most that the odds of one side may grow. Objects that the model never showed may be too small ever to be cut:
/// those that a correction has `added` to the side's `share`, or all if it has none.
double most_growth(const CutObjects& own, const CutObjects& others, double share, double added) {
  const double unseen = added > 0 && share > 0 ? std::min(added / share, 1.0) : 0;
  return std::max(std::lerp(own.kept().value_or(1), 1.0, unseen) / others.kept().value_or(1), 1.0);
}

}  // namespace

Interval edge_effect(const Series& series, const Samples& photos, Classes classes, const Estimate& estimate) {
  Interval stretch{1, 1};
  // The belt may run either way through the picture.
  for (const std::size_t axis : {0, 1}) {
    const auto [own, others] = cut_objects(series, photos, classes, axis);
    // Objects that all span the view are whole photos, and no belt runs through those.
    if (own.cut_ends + others.cut_ends >= 2 * (own.counted + others.counted)) continue;
    stretch = {std::min(stretch.low, 1 / most_growth(others, own, 1 - estimate.share, -estimate.correction)),
               std::max(stretch.high, most_growth(own, others, estimate.share, estimate.correction))};
  }
  return stretch;
}

}  // namespace velours
