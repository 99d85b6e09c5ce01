// A lot photo by photo, from which its composition and those of its slices are worked out.
#pragma once

#include <array>
#include <deque>

#include "core/names.hpp"
#include "velours/composition.hpp"
#include "velours/mask.hpp"
#include "velours/photo.hpp"

namespace velours {

constexpr std::array measure_names{"brightness", "contrast", "sharpness", "coverage", "score"};

/// NaN where there is none.
using Measures = std::array<float, measure_names.size()>;

struct TallyRules {
  Names classes;     ///< Those that count; any other is ignored.
  std::string rest;  ///< Empty, or one of `classes`.
  Polygon region;    ///< Empty for the whole photo.
  std::vector<Share> groups;
  std::vector<Limit> limits;
  std::vector<double> grammage;  ///< Empty, or one for each class.
  bool counts_repeats = false;
  std::optional<Measures> good_day;
};

/// One class in one photo.
struct Amount {
  std::uint32_t class_index = 0;
  std::uint32_t count = 0;
  std::int64_t area = 0;
  double squared_areas = 0;
};

struct Sample {
  static constexpr int unflagged = -1;

  std::string name;
  std::optional<Time> time;
  std::string camera_time;
  std::vector<Amount> amounts = {};
  std::int64_t assumed_area = 0;
  Measures measures = {};
  int flag = unflagged;  ///< Its stretch in Series::departures.
  bool repeats = false;  ///< It shows what the photo before did, and does not count.
  bool capped = false;
  bool blank = false;  ///< Its picture is all of one shade.

  [[nodiscard]] bool has_objects() const { return std::ranges::any_of(amounts, &Amount::count); }
};

using Samples = std::vector<const Sample*>;

struct Series {
  TallyRules rules;
  std::deque<Sample> samples = {};
  std::vector<std::vector<Departure>> departures = {};

  [[nodiscard]] Samples all() const {
    Samples pointers;
    pointers.reserve(samples.size());
    for (const Sample& sample : samples) pointers.push_back(&sample);
    return pointers;
  }

  /// Whether a photo is flagged for its picture, which casts doubt on what was found in it.
  [[nodiscard]] bool is_doubtful(const Sample& sample) const {
    return sample.flag != Sample::unflagged && std::ranges::any_of(departures[sample.flag], &Departure::is_of_picture);
  }
};

/// Pools some of the series' photos, given in its order. `lot` says which failed among them.
Composition compose(const Series& series, const Samples& photos, Lot lot);

}  // namespace velours
