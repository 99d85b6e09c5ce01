#include "quality/statistics/readings.hpp"

#include <ranges>

#include "quality/statistics/pool.hpp"

namespace velours {
namespace {

bool is_out(const Limit& limit, const Estimate& estimate, double draws) {
  if ((limit.max == 0 && estimate.share > 0) || (limit.min == 1 && estimate.share < 1)) return true;
  Estimate sampled = estimate;
  sampled.draws = draws;
  sampled.with_errors.reset();
  const Interval sampling = sampled.interval();
  return sampling.low > limit.max.value_or(1) || sampling.high < limit.min.value_or(0);
}

}  // namespace

std::vector<Reading> read_limits(const Composition& lot, const std::function<bool(const Sample&)>& takes) {
  const Series& series = *lot.series;
  Samples photos = series.all();
  std::erase_if(photos, [&](const Sample* photo) { return photo->departed || (takes && !takes(*photo)); });
  std::ranges::stable_sort(photos, {}, &Sample::camera);
  const Pool pool(series, photos, &Sample::counts, lot.lot.working_hours);
  std::vector<Reading> readings;
  for (const Limit& limit : lot.limits) {
    const std::optional<Estimate> estimate =
        pool.estimate(classes_of(series.rules, lot.share(limit.name)), limit.basis());
    readings.push_back(estimate ? Reading{limit, estimate->share, estimate->interval(),
                                          is_out(limit, *estimate, estimate->draws),
                                          is_out(limit, *estimate, estimate->draws * estimate->unseen)}
                                : Reading{limit});
  }
  return readings;
}

std::optional<std::uint32_t> camera_in(const Series& series, const std::string& photo, const std::string& camera) {
  for (const Sample& sample : std::views::reverse(series.samples)) {
    if (!sample.is_copy && (sample.name == photo || series.feeds[sample.feed].name == camera)) return sample.camera;
  }
  return std::nullopt;
}

}  // namespace velours
