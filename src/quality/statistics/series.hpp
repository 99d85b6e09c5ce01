// A lot photo by photo, from which its composition and those of its slices are worked out.
#pragma once

#include <array>
#include <cmath>
#include <deque>
#include <set>

#include "base/names.hpp"
#include "belt/stretch.hpp"
#include "velours/composition.hpp"
#include "velours/mask.hpp"
#include "velours/photo.hpp"

namespace velours {

constexpr std::array measure_names{"brightness", "contrast", "sharpness", "coverage", "score"};
/// The first so many are of the picture, and the others of what was found in it.
constexpr std::size_t picture_measures = 3;

/// NaN where there is none.
using Measures = std::array<float, measure_names.size()>;

/// A picture's shadows, highlights and sharpest edges, in the units of a FrameSignature. What lies on the belt hardly
/// moves them.
using Extremes = std::array<std::uint8_t, 3>;

struct GoodDay {
  Measures lot;
  std::map<std::string, Measures> cameras = {};

  /// A guessed camera may have another folder today.
  [[nodiscard]] const Measures& of(const std::string& camera) const;
};

struct TallyRules {
  Names classes;                    ///< Those that count; any other is ignored.
  std::string rest;                 ///< Empty, or one of `classes`.
  Polygon region;                   ///< Empty for the whole photo.
  std::optional<Size> region_size;  ///< Of the photo that `region` was drawn on.
  std::vector<Share> groups;
  std::vector<Limit> limits;
  std::vector<double> grammage;                ///< Empty, or one for each class.
  std::map<std::string, double> belt_in_view;  ///< By camera, as an area. Empty if all see as much.
  std::optional<double> belt_width;            ///< In metres, across the picture or the region.
  bool counts_repeats = false;
  double min_seen = 0;
  std::optional<GoodDay> good_day;
  std::map<std::string, double> known_pictures;  ///< From the model's card.
};

/// One class in one photo, in pixels.
struct Amount {
  std::uint32_t class_index = 0;
  // What it adds to the lot: the objects that no earlier photo showed, each at its full size.
  std::uint32_t count = 0;
  std::int64_t area = 0;
  double squared_areas = 0;
  // What the photo shows.
  std::uint32_t sightings = 0;
  std::int64_t shown_area = 0;
  /// How many of those objects' ends lie at the view's left or right edge, and how many at its top or bottom.
  std::array<std::uint32_t, 2> cut_ends = {};
};

/// The photos of one size whose camera has one name. Feeds that follow each other may be one camera.
struct Feed {
  std::string name;
  bool is_guessed = false;
  std::string folder;
  Size size;
  double pixel_weight = 1;  ///< How much belt a pixel shows, against the lot's other feeds.
  std::optional<double> pixel_square_metres = {};
};

/// What people have made of one photo. The amounts are what it shows.
struct ReviewedPhoto {
  int draw_number = 0;                               ///< As in Review.
  std::optional<std::vector<Amount>> audited = {};   ///< None if it was not drawn, or was skipped.
  std::optional<std::vector<Amount>> baseline = {};  ///< As in Review.
};

struct Sample {
  static constexpr int unflagged = -1;

  // What the photo shows by itself.
  std::string name;
  std::optional<Time> time = {};
  TimeDoubt time_doubt = TimeDoubt::none;
  std::uint32_t feed = 0;  ///< In Series::feeds.
  std::vector<Amount> amounts = {};
  std::int64_t assumed_area = 0;
  std::int64_t belt_area = 0;  ///< Under `rest`: the belt that no earlier photo showed, with what lies on it.
  float advance = 1;           ///< The length of that belt, in frames.
  belt::Overlap overlap = belt::Overlap::none;
  std::int64_t open_area = 0;  ///< Of a capped photo: the pixels in which the objects that were left out may lie.
  Measures measures = {};
  Extremes extremes = {};
  std::uint64_t fingerprint = 0;  ///< A hash of its picture and its objects.
  std::uint32_t scene = 0;        ///< Photos that show the same thing share it.
  bool is_open_to_doubt = false;  ///< Only the order of the photos could settle whether it should count.
  bool is_frozen = false;         ///< An earlier photo has its very picture, but for a clock.
  bool capped = false;
  bool blank = false;  ///< Its picture is all of one shade.
  bool departed = false;
  float chance = 0;  ///< As in Review.

  // What the other photos show of it.
  std::uint32_t arrival = 0;  ///< How many photos reached the summary before it.
  std::uint32_t camera = 0;   ///< In Series::cameras.
  int flag = unflagged;       ///< Its stretch in Series::departures.
  bool is_copy = false;
  bool repeats = false;  ///< An earlier photo shows its scene.

  [[nodiscard]] bool has_objects() const { return std::ranges::any_of(amounts, &Amount::sightings); }
  [[nodiscard]] bool counts() const { return !is_copy && !repeats; }
};

using Samples = std::vector<const Sample*>;

struct SeriesCamera {
  /// Fewer may be chance, or a moment in which the belt was slow.
  static constexpr std::size_t enough_moves = 5;

  std::string name;
  bool is_guessed = false;
  bool is_dated = false;
  bool is_in_order = true;  ///< Its photos' times or names tell in which order they were taken.
  std::size_t photos = 0;   ///< Without copies and departed photos.
  std::chrono::milliseconds usual_pause = {};
  std::chrono::milliseconds recurring_pause = {};  ///< The longest that it makes again and again, as between bursts.
  Measures usual = {};
  std::size_t moves = 0;                         ///< Photos that overlap the one before, and show new belt.
  bool is_followed = false;                      ///< Its photos overlap as a rule, so it is known how much belt passes.
  std::optional<double> frames_per_second = {};  ///< The speed of a followed camera's belt, if its photos have times.
};

class ErrorRates;

struct Series {
  TallyRules rules;
  std::deque<Sample> samples = {};  ///< By time, then the undated ones camera by camera.
  std::vector<Feed> feeds = {};
  std::vector<SeriesCamera> cameras = {};
  std::vector<std::vector<Departure>> departures = {};
  bool may_hide_repeats = false;  ///< There were too many photos in no order to compare each with all others.
  /// Departed photos whose objects are unknown. They have no sample, and might break any limit.
  std::size_t unknown_departed = 0;
  std::map<std::uint32_t, ReviewedPhoto> reviewed = {};  ///< By arrival.
  /// For photos that no audit stands for. Null if the model's errors were never measured.
  std::shared_ptr<const ErrorRates> error_rates = {};
  std::set<std::size_t> labelled_classes = {};  ///< Those that an audit or those rates have met.
  /// By area, for the classes of the photos that were labelled earlier.
  std::map<std::size_t, double> measured_recalls = {};
  // The two causes of Doubt::accuracy.
  bool has_wrong_accuracy = false;
  bool lacks_peoples_work = false;

  [[nodiscard]] Samples all() const {
    Samples pointers;
    pointers.reserve(samples.size());
    for (const Sample& sample : samples) pointers.push_back(&sample);
    return pointers;
  }

  [[nodiscard]] double pixel_weight(const Sample& sample) const { return feeds[sample.feed].pixel_weight; }

  /// Null unless people have had a part in it.
  [[nodiscard]] const ReviewedPhoto* review_of(const Sample& sample) const {
    const auto found = reviewed.find(sample.arrival);
    return found == reviewed.end() ? nullptr : &found->second;
  }

  /// Whether a photo is flagged for its picture, which casts doubt on what was found in it.
  [[nodiscard]] bool is_doubtful(const Sample& sample) const {
    return sample.flag != Sample::unflagged && std::ranges::any_of(departures[sample.flag], &Departure::is_of_picture);
  }
};

/// Pools some of the series' photos, given in its order. `lot` says which failed among them, and its working hours
/// are the time that they should cover: without any, that from the first to the last.
Composition compose(const Series& series, Samples photos, Lot lot);

}  // namespace velours
