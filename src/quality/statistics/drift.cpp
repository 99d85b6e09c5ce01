#include "quality/statistics/drift.hpp"

#include <bitset>
#include <map>
#include <utility>

#include "base/name_order.hpp"
#include "quality/statistics/cells.hpp"

namespace velours {
namespace {

constexpr std::size_t shortest_stretch = 3;
enum MeasureIndex : std::size_t { brightness, contrast, sharpness, coverage };

/// Measures are compared as ratios, after `floor` is added so that values near 0 do not count for much.
struct Tolerance {
  double floor;
  double ratio;

  [[nodiscard]] double log_ratio(double a, double b) const { return std::log((a + floor + 1e-9) / (b + floor + 1e-9)); }
  [[nodiscard]] bool allows(double a, double b) const { return std::abs(log_ratio(a, b)) <= std::log(ratio); }
};

constexpr std::array<Tolerance, measure_names.size()> tolerances{
    {{10, 1.3}, {2, 1.6}, {0.3, 1.35}, {0.01, 4}, {0, 1.25}}};
constexpr std::array<Tolerance, Extremes().size()> tolerances_of_extremes{{{20, 1.3}, {10, 1.3}, {1, 1.35}}};

/// Of an even number, the median is the upper one: haze and dirt lower what is measured.
float quantile(std::vector<float> values, double part = 0.5) {
  if (values.empty()) return NAN;
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(part * static_cast<double>(values.size()));
  std::ranges::nth_element(values, place);
  return *place;
}

Samples those(const Samples& photos, const auto& takes) {
  Samples some;
  std::ranges::copy_if(photos, std::back_inserter(some), [&](const Sample* photo) { return takes(*photo); });
  return some;
}

bool have_like_extremes(std::span<const Sample* const> ours, std::span<const Sample* const> theirs,
                        std::size_t extreme) {
  const auto median_of = [&](std::span<const Sample* const> photos) {
    std::vector<float> levels;
    // An even sample is enough, and keeps many stretches from taking time in the square of the lot.
    for (std::size_t i = 0; i < photos.size(); i += photos.size() / 100 + 1)
      levels.push_back(photos[i]->extremes[extreme]);
    return quantile(std::move(levels));
  };
  return tolerances_of_extremes[extreme].allows(median_of(ours), median_of(theirs));
}

using Findings = std::map<const Sample*, std::vector<Departure>>;

/// One measure, over those of one camera's photos that have it.
class MeasureSeries {
 public:
  MeasureSeries(const Samples& photos, std::size_t measure)
      : measure_(measure),
        tolerance_(tolerances[measure]),
        photos_(those(photos, [&](const Sample& photo) { return !std::isnan(photo.measures[measure]); })) {
    for (const Sample* photo : photos_) values_.push_back(photo->measures[measure]);
  }

  [[nodiscard]] float usual(double part = 0.5) const { return quantile(values_, part); }

  /// Notes a departure for each photo of each stretch that is far from `usual`.
  void compare(float usual, bool from_good_day, Findings& by_photo) const {
    if (std::isnan(usual)) return;
    const double scatter = this->scatter();
    const double margin = margin_for(scatter);
    const auto side_of = [&](std::size_t i) {
      const double distance = tolerance_.log_ratio(smoothed(i), usual);
      return distance > margin ? 1 : distance < -margin ? -1 : 0;
    };
    const float usual_coverage = MeasureSeries(photos_, coverage).usual();
    const bool most_are_usual = tolerance_.allows(this->usual(), usual);
    const std::size_t shortest = from_good_day ? std::min(shortest_stretch, values_.size()) : shortest_stretch;
    for (std::size_t begin = 0, end = 0; begin < values_.size(); begin = end) {
      const int side = side_of(begin);
      while (end < values_.size() && side_of(end) == side) ++end;
      const auto stretch = std::span(photos_).subspan(begin, end - begin);
      if (side == 0 || stretch.size() < shortest || (measure_ == coverage && side > 0)) continue;
      if (measure_ < picture_measures && most_are_usual && is_due_to_the_load(stretch, side, scatter, usual_coverage))
        continue;
      const Departure departure{measure_names[measure_], median_of(begin, end), usual, from_good_day};
      for (const Sample* photo : stretch) by_photo[photo].push_back(departure);
    }
  }

  /// Notes each of `others` that is far from these photos, even if it stands alone.
  void compare_each(const Samples& others, Findings& by_photo) const {
    if (values_.size() < shortest_stretch) return;
    const float usual = this->usual();
    const double margin = margin_for(scatter());
    for (const Sample* photo : others) {
      const float value = photo->measures[measure_];
      if (std::abs(tolerance_.log_ratio(value, usual)) > margin)
        by_photo[photo].push_back({measure_names[measure_], value, usual});
    }
  }

 private:
  [[nodiscard]] double margin_for(double scatter) const { return std::max(std::log(tolerance_.ratio), 3 * scatter); }

  /// On a full or busy belt, what shows between the objects is chance. Dirt or bad light would move the extremes too.
  [[nodiscard]] bool is_due_to_the_load(std::span<const Sample* const> stretch, int side, double scatter,
                                        float usual_coverage) const {
    constexpr double busy = 0.1;
    const float own = MeasureSeries({stretch.begin(), stretch.end()}, coverage).usual();
    const auto [lighter, fuller] = std::minmax(own, usual_coverage);
    const bool is_full = fuller > 0.3F && fuller > 1.5F * lighter;
    if (is_full && own > usual_coverage && side > 0) return true;
    if (!is_full && scatter <= busy) return false;
    // A full belt hides its own shade, which is most often the shadows'.
    for (std::size_t extreme = is_full ? 1 : 0; extreme < Extremes().size(); ++extreme) {
      if (!have_like_extremes(stretch, photos_, extreme)) return false;
    }
    return true;
  }

  [[nodiscard]] float median_of(std::size_t begin, std::size_t end) const {
    return quantile({values_.data() + begin, values_.data() + end});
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
      steps.push_back(static_cast<float>(std::abs(tolerance_.log_ratio(values_[i], values_[i - apart]))));
    }
    constexpr double deviation_per_median_step = 1.05;
    return steps.empty() ? 0 : deviation_per_median_step * quantile(steps);
  }

  std::size_t measure_;
  Tolerance tolerance_;
  Samples photos_;
  std::vector<float> values_;
};

/// A dead or covered camera shows no object, which would pass for an empty belt, or under `rest` for the cleanest
/// material. An empty belt has the shade that it has between objects.
Findings blank_photos(const Samples& photos, bool has_rest) {
  const Samples with_objects = those(photos, std::mem_fn(&Sample::has_objects));
  const float belt = MeasureSeries(with_objects, brightness).usual();
  // Where objects are found in blank pictures, they come from somewhere else, such as a label file.
  const bool may_be_empty = !has_rest || std::ranges::any_of(with_objects, &Sample::blank);
  Findings found;
  for (const Sample* photo : photos) {
    const bool is_empty_belt = may_be_empty && tolerances[brightness].allows(photo->measures[brightness], belt);
    if (photo->blank && !photo->has_objects() && !is_empty_belt) found[photo].push_back({"blank"});
  }
  return found;
}

/// Dirt never sharpens a picture. If a fair part of the photos is sharper than the rest, it is the rest that is at
/// fault.
Samples clear_photos(const Samples& photos) {
  const MeasureSeries course(photos, sharpness);
  Findings found;
  course.compare(course.usual(), false, found);
  const Samples sharper = those(photos, [&](const Sample& photo) {
    return found.contains(&photo) && found[&photo].front().value > found[&photo].front().usual;
  });
  return !sharper.empty() && sharper.size() >= photos.size() / 10 ? sharper : photos;
}

Findings find_departures(const Series& series, const Samples& photos, const SeriesCamera& camera) {
  Findings found = blank_photos(photos, !series.rules.rest.empty());
  const Samples seen = those(photos, [&](const Sample& photo) { return !found.contains(&photo); });
  const auto compare = [&](const Samples& some, const Samples& clear, std::size_t measure) {
    const float good = series.rules.good_day ? series.rules.good_day->of(camera.name)[measure] : NAN;
    MeasureSeries(some, measure)
        .compare(std::isnan(good) ? MeasureSeries(clear, measure).usual() : good, !std::isnan(good), found);
  };
  // Sharpness depends on the resolution.
  std::map<std::int64_t, Samples> by_size;
  for (const Sample* photo : seen) by_size[series.feeds[photo->feed].size.area()].push_back(photo);
  Samples all_clear;
  for (const auto& [pixels, some] : by_size) {
    const Samples clear = clear_photos(some);
    compare(some, clear, sharpness);
    all_clear.insert(all_clear.end(), clear.begin(), clear.end());
  }
  for (std::size_t measure = 0; measure < measure_names.size(); ++measure) {
    if (measure != sharpness) compare(seen, all_clear, measure);
  }
  // Under `rest`, a photo in which the model is blind counts as clean, and such photos need not come in a row.
  if (!series.rules.rest.empty()) {
    MeasureSeries(those(seen, std::mem_fn(&Sample::has_objects)), brightness)
        .compare_each(those(seen, std::not_fn(&Sample::has_objects)), found);
  }
  return found;
}

/// In no order, a stretch of bad pictures is scattered among the others. Each that could be part of one is in doubt.
void doubt_unusual_pictures(const std::vector<Sample*>& photos, const Samples& counted) {
  for (std::size_t measure = 0; measure < picture_measures; ++measure) {
    const MeasureSeries course(counted, measure);
    float usual = course.usual();
    constexpr double sharpest_tenth = 0.9;
    if (measure == sharpness && !tolerances[measure].allows(course.usual(sharpest_tenth), usual))
      usual = course.usual(sharpest_tenth);
    for (Sample* photo : photos)
      photo->is_open_to_doubt |= !tolerances[measure].allows(photo->measures[measure], usual);
  }
}

/// Keeps one departure for each measure, in their order.
void merge(std::vector<Departure>& known, const std::vector<Departure>& more) {
  for (const Departure& departure : more) {
    if (std::ranges::count(known, departure.measure, &Departure::measure) == 0) known.push_back(departure);
  }
  std::ranges::sort(known, {}, [](const Departure& one) { return std::ranges::find(measure_names, one.measure); });
}

}  // namespace

Measures measures_of(const FrameSignature& signature, const Instances& instances, const Names& classes) {
  std::bitset<FrameSignature::cell_count> covered;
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
  if (covered.count() > FrameSignature::cell_count * 9 / 10) covered.reset();
  std::vector<FrameSignature::Cell> between;
  for (int cell = 0; cell < FrameSignature::cell_count; ++cell) {
    if (!covered[cell]) between.push_back(signature.cells[cell]);
  }
  const CellStatistics picture = CellStatistics::of(between);
  return {static_cast<float>(picture.brightness), static_cast<float>(picture.contrast),
          static_cast<float>(picture.sharpness),
          static_cast<float>(area / static_cast<double>(instances.photo_size.area())),
          count > 0 ? static_cast<float>(scores / count) : NAN};
}

Extremes extremes_of(const FrameSignature& signature) {
  constexpr double outliers = 0.03;  // more than a clock in the picture takes
  std::vector<float> lumas;
  std::vector<float> details;
  for (const auto [luma, detail] : signature.cells) {
    lumas.push_back(luma);
    details.push_back(detail);
  }
  return {static_cast<std::uint8_t>(quantile(lumas, outliers)),
          static_cast<std::uint8_t>(quantile(lumas, 1 - outliers)),
          static_cast<std::uint8_t>(quantile(std::move(details), 1 - outliers))};
}

Measures usual_measures(const Samples& photos) {
  const Samples counted = those(photos, [](const Sample& photo) { return photo.counts() && !photo.departed; });
  Measures usual;
  for (std::size_t measure = 0; measure < usual.size(); ++measure)
    usual[measure] = MeasureSeries(counted, measure).usual();
  return usual;
}

void flag_departures(Series& series) {
  std::vector<std::vector<Sample*>> by_camera(series.cameras.size());
  for (Sample& photo : series.samples) {
    if (photo.counts() && !photo.departed) by_camera[photo.camera].push_back(&photo);
  }
  for (std::size_t index = 0; index < by_camera.size(); ++index) {
    SeriesCamera& camera = series.cameras[index];
    const Samples photos(by_camera[index].begin(), by_camera[index].end());
    camera.usual = usual_measures(photos);
    if (!camera.is_in_order) doubt_unusual_pictures(by_camera[index], photos);
    const Findings findings = find_departures(series, photos, camera);
    for (bool continues = false; Sample* photo : by_camera[index]) {
      const auto found = findings.find(photo);
      if (!std::exchange(continues, found != findings.end()) && continues) series.departures.emplace_back();
      if (!continues) continue;
      merge(series.departures.back(), found->second);
      photo->flag = static_cast<int>(series.departures.size()) - 1;
    }
  }
}

const Measures& GoodDay::of(const std::string& camera) const {
  if (cameras.contains(camera)) return cameras.at(camera);
  const auto folder_and_rest = [](std::string_view name) {
    const std::size_t comma = std::min(name.find(", "), name.size());
    return std::pair(name.substr(0, comma), name.substr(comma));
  };
  const auto [folder, rest] = folder_and_rest(camera);
  std::multimap<int, const Measures*, std::greater<>> by_likeness;
  for (const auto& [name, measures] : cameras) {
    const auto [its_folder, its_rest] = folder_and_rest(name);
    if (!rest.empty() && its_rest == rest) by_likeness.emplace(likeness_of_folders(folder, its_folder), &measures);
  }
  return !by_likeness.empty() && by_likeness.count(by_likeness.begin()->first) == 1 ? *by_likeness.begin()->second
                                                                                    : lot;
}

bool is_vouched_for(const TallyRules& rules, const SeriesCamera& camera) {
  // Pictures that are unlike the good day's are flagged.
  if (rules.good_day && !std::isnan(rules.good_day->lot[brightness])) return true;
  return !rules.known_pictures.empty() &&
         std::ranges::all_of(std::array{brightness, contrast, sharpness}, [&](std::size_t measure) {
           return tolerances[measure].allows(camera.usual[measure], rules.known_pictures.at(measure_names[measure]));
         });
}

}  // namespace velours
