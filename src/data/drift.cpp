#include "data/drift.hpp"

#include <bitset>
#include <map>
#include <utility>

#include "data/cells.hpp"

namespace velours {
namespace {

constexpr std::size_t shortest_stretch = 3;
constexpr std::size_t index_of_sharpness = 2;

/// Measures are compared as ratios, after `floor` is added so that values near 0 do not count for much.
struct Tolerance {
  double floor;
  double ratio;
};

constexpr std::array<Tolerance, measure_names.size()> tolerances{
    {{10, 1.3}, {2, 1.6}, {0.3, 1.35}, {0.01, 4}, {0, 1.25}}};

/// Of an even number, the upper one: haze and dirt lower what is measured.
float median(std::vector<float> values) {
  if (values.empty()) return NAN;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

using Findings = std::map<std::size_t, std::vector<Departure>>;  // by photo

/// One measure, over some of the photos that count and have it.
class Course {
 public:
  Course(const Series& series, std::size_t measure, const auto& takes)
      : measure_(measure), tolerance_(tolerances[measure]) {
    for (std::size_t i = 0; i < series.samples.size(); ++i) {
      const Sample& sample = series.samples[i];
      if (sample.repeats || std::isnan(sample.measures[measure]) || !takes(i)) continue;
      photos_.push_back(i);
      values_.push_back(sample.measures[measure]);
    }
  }

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] float usual() const { return median(values_); }

  /// Notes a departure for each photo of each stretch that is far from `usual`.
  void compare(float usual, bool from_good_day, Findings& by_photo) const {
    if (std::isnan(usual)) return;
    const double margin = std::max(std::log(tolerance_.ratio), 3 * scatter());
    const auto side_of = [&](std::size_t i) {
      const double distance = log_ratio(smoothed(i), usual);
      return distance > margin ? 1 : distance < -margin ? -1 : 0;
    };
    const std::size_t shortest = from_good_day ? std::min(shortest_stretch, values_.size()) : shortest_stretch;
    for (std::size_t begin = 0, end = 0; begin < values_.size(); begin = end) {
      const int side = side_of(begin);
      while (end < values_.size() && side_of(end) == side) ++end;
      if (side == 0 || end - begin < shortest) continue;
      const Departure departure{measure_names[measure_], median_of(begin, end), usual, from_good_day};
      for (std::size_t i = begin; i < end; ++i) by_photo[photos_[i]].push_back(departure);
    }
  }

 private:
  [[nodiscard]] double log_ratio(double a, double b) const {
    return std::log((a + tolerance_.floor + 1e-9) / (b + tolerance_.floor + 1e-9));
  }

  [[nodiscard]] float median_of(std::size_t begin, std::size_t end) const {
    return median({values_.data() + begin, values_.data() + end});
  }

  /// The median of five neighbours, which keeps the edges of a stretch where they are.
  [[nodiscard]] float smoothed(std::size_t i) const {
    const std::size_t reach = std::min<std::size_t>({2, i, values_.size() - 1 - i});
    return median_of(i - reach, i + reach + 1);
  }

  /// The standard deviation between photos a few apart, as neighbours overlap. Neither a drift nor a step adds to it.
  [[nodiscard]] double scatter() const {
    std::vector<float> steps;
    const std::size_t apart = std::clamp<std::size_t>(values_.size() / 12, 1, 4);
    for (std::size_t i = apart; i < values_.size(); ++i) {
      steps.push_back(static_cast<float>(std::abs(log_ratio(values_[i], values_[i - apart]))));
    }
    constexpr double deviation_per_median_step = 1.05;
    return steps.empty() ? 0 : deviation_per_median_step * median(steps);
  }

  std::size_t measure_;
  Tolerance tolerance_;
  std::vector<std::size_t> photos_;
  std::vector<float> values_;
};

/// A dead or covered camera shows no object, which `rest` would take for the cleanest material.
Findings blank_photos(const Series& series) {
  Findings found;
  // Where objects are found in blank pictures, they come from somewhere else, such as a label file.
  const auto has_unseen_objects = [](const Sample& sample) { return sample.blank && sample.has_objects(); };
  if (series.rules.rest.empty() || std::ranges::any_of(series.samples, has_unseen_objects)) return found;
  for (std::size_t i = 0; i < series.samples.size(); ++i) {
    if (series.samples[i].blank) found[i].push_back({"blank"});
  }
  return found;
}

/// Dirt never sharpens a picture. If a fair part of the lot is sharper than the rest, it is the rest that is at fault.
Findings sharper_photos(const Course& sharpness) {
  Findings found;
  sharpness.compare(sharpness.usual(), false, found);
  std::erase_if(found, [](const auto& photo) { return photo.second.front().value < photo.second.front().usual; });
  return found.size() >= sharpness.size() / 10 ? found : Findings();
}

/// Keeps one departure for each measure, in their order.
void merge(std::vector<Departure>& known, const std::vector<Departure>& more) {
  for (const Departure& departure : more) {
    if (std::ranges::count(known, departure.measure, &Departure::measure) == 0) known.push_back(departure);
  }
  std::ranges::sort(known, {}, [](const Departure& one) { return std::ranges::find(measure_names, one.measure); });
}

}  // namespace

Measures measures_of(const Look& look, const Instances& instances, const Names& classes) {
  std::bitset<Look::cell_count> covered;
  double area = 0;
  double scores = 0;
  double count = 0;
  for (const Instance& instance : instances.items) {
    if (!contains(classes, instance.class_name)) continue;
    for_cells_under(instance.mask.bounds(), instances.photo_size, [&](int cell) { covered.set(cell); });
    area += static_cast<double>(instance.mask.area());
    scores += instance.score;
    ++count;
  }
  // What lies between the objects changes much less than they do, if enough of it shows.
  if (covered.count() > Look::cell_count * 9 / 10) covered.reset();
  std::vector<Look::Cell> between;
  for (int cell = 0; cell < Look::cell_count; ++cell) {
    if (!covered[cell]) between.push_back(look.cells[cell]);
  }
  const auto [brightness, contrast, sharpness] = CellStatistics::of(between);
  return {static_cast<float>(brightness), static_cast<float>(contrast), static_cast<float>(sharpness),
          static_cast<float>(area / static_cast<double>(instances.photo_size.area())),
          count > 0 ? static_cast<float>(scores / count) : NAN};
}

Measures usual_measures(const Series& series) {
  Measures usual;
  for (std::size_t measure = 0; measure < usual.size(); ++measure)
    usual[measure] = Course(series, measure, [](std::size_t) { return true; }).usual();
  return usual;
}

void flag_departures(Series& series) {
  const Findings blank = blank_photos(series);
  const auto is_seen = [&](std::size_t photo) { return !blank.contains(photo); };
  const Findings sharper = sharper_photos(Course(series, index_of_sharpness, is_seen));
  const auto is_clear = [&](std::size_t photo) { return sharper.empty() ? is_seen(photo) : sharper.contains(photo); };

  Findings by_photo = blank;
  for (std::size_t measure = 0; measure < measure_names.size(); ++measure) {
    const float good = series.rules.good_day ? (*series.rules.good_day)[measure] : NAN;
    const float usual = std::isnan(good) ? Course(series, measure, is_clear).usual() : good;
    Course(series, measure, is_seen).compare(usual, !std::isnan(good), by_photo);
  }

  bool continues = false;
  for (std::size_t i = 0; i < series.samples.size(); ++i) {
    Sample& sample = series.samples[i];
    if (sample.repeats) continue;
    const auto found = by_photo.find(i);
    if (!std::exchange(continues, found != by_photo.end()) && continues) series.departures.emplace_back();
    if (!continues) continue;
    merge(series.departures.back(), found->second);
    sample.flag = static_cast<int>(series.departures.size()) - 1;
  }
}

}  // namespace velours
