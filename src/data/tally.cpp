#include "data/tally.hpp"

#include <fmt/format.h>

#include <cmath>

#include "data/cells.hpp"
#include "data/drift.hpp"
#include "velours/coco_mask.hpp"
#include "velours/error.hpp"

namespace velours {

void Tally::add(const PhotoInfo& photo, const Look& look, const Instances& instances) {
  Sample sample{.name = photo.name,
                .time = photo.time,
                .camera_time = look.camera_time,
                .measures = measures_of(look, instances, rules().classes),
                .capped = instances.capped,
                .blank = CellStatistics::of(look.cells).is_flat()};
  std::map<std::size_t, Amount> amounts;
  for (const Instance& instance : instances.items) {
    const std::size_t index = index_of(rules().classes, instance.class_name);
    if (index == rules().classes.size()) continue;
    Amount& amount = amounts[index];
    ++amount.count;
    amount.area += instance.mask.area();
    amount.squared_areas += std::pow(static_cast<double>(instance.mask.area()), 2);
  }
  if (!rules().rest.empty()) {
    sample.assumed_area = uncovered_area(instances);
    amounts[index_of(rules().classes, rules().rest)].area += sample.assumed_area;
  }
  sample.amounts.reserve(amounts.size());
  for (const auto& [index, amount] : amounts) {
    sample.amounts.emplace_back(amount).class_index = static_cast<std::uint32_t>(index);
  }
  // An empty belt looks the same whether it runs or not, and weighs nothing either way.
  sample.repeats = !rules().counts_repeats && stills_.repeats(look, instances) && !amounts.empty();
  samples_.add(sample);
}

std::int64_t Tally::uncovered_area(const Instances& instances) {
  const Size size = instances.photo_size;
  if (region_.size() != size) {
    region_ = rules().region.empty() ? complement(Mask(size)) : from_coco_polygons(size, {&rules().region, 1});
  }
  if (region_.empty()) throw Error(fmt::format("region lies outside a photo of {}×{}", size.width, size.height));
  std::int64_t area = region_.area();
  for (const Instance& instance : instances.items) area -= overlap_area(region_, instance.mask);
  return area;
}

Composition Tally::conclude(const Lot& lot) && {
  series_.samples = std::move(samples_).unpack();
  flag_departures(series_);
  Composition result = compose(series_, series_.all(), lot);
  const Measures usual = usual_measures(series_);
  for (std::size_t i = 0; i < usual.size(); ++i) {
    if (!std::isnan(usual[i])) result.measures[measure_names[i]] = usual[i];
  }
  result.series = std::make_shared<const Series>(std::move(series_));
  return result;
}

}  // namespace velours
