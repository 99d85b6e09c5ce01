#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "velours/export.hpp"
#include "velours/lot.hpp"
#include "velours/model_errors.hpp"
#include "velours/review.hpp"
#include "velours/value.hpp"

namespace velours {

enum class Verdict {
  none,  ///< No limits were set.
  pass,
  fail,
  inconclusive,  ///< No limit is clearly broken, but the photos do not show that all of them hold.
};

VELOURS_API std::string_view to_string(Verdict verdict);

/// What a share is a part of: the lot's area, its estimated mass, or its number of objects.
enum class Basis { area, mass, count };

VELOURS_API std::string_view to_string(Basis basis);

/// For a sentence: "area", "estimated mass" or "objects".
VELOURS_API std::string_view whole_of(Basis basis);

/// How much there is of one class or group. Shares are fractions, and absent where the lot has no material. They and
/// their intervals include the model's errors as far as Composition::model_errors says; `count` and `area` never do.
struct Share {
  std::string name;
  std::int64_t count = 0;  ///< Objects, each once however many photos show it.
  std::int64_t area = 0;   ///< In pixels. The shares go by each photo's part of its frame instead.
  std::optional<double> area_share = {};
  std::optional<double> estimated_mass_share = {};  ///< Only with a grammage per class.
  std::vector<std::string> members = {};            ///< A group's classes, at any depth.
  std::vector<std::string> parts = {};              ///< The classes and groups that it names itself.
  std::optional<Interval> area_interval = {};
  std::optional<Interval> mass_interval = {};
  std::int64_t sightings = 0;  ///< Objects summed over photos.
  std::optional<double> count_share = {};
  std::optional<Interval> count_interval = {};
  std::optional<double> square_metres = {};  ///< Of what was seen. Only with the belt's size.
  // Only where the photos overlap, and have times.
  std::optional<double> pieces_per_minute = {};
  std::optional<double> estimated_kg_per_hour = {};  ///< Only with the belt's size and a grammage.
  std::optional<double> model_area_share = {};       ///< Before the model's errors are allowed for.
};

/// By their share of the area.
VELOURS_API std::vector<Share> largest_first(std::vector<Share> shares);

/// A limit on the share of a class or group.
struct VELOURS_API Limit {
  std::string name;
  std::optional<double> min = {};
  std::optional<double> max = {};
  Verdict verdict = Verdict::inconclusive;
  bool by_mass = false;
  /// Roughly how many more photos like these would bring the interval to one side of the limit.
  std::optional<std::int64_t> photos_to_settle = {};
  /// The verdict would be another without the photos whose picture is flagged, so it is inconclusive.
  bool hinges_on_flagged = false;
  std::optional<double> share_without_flagged = {};
  bool by_count = false;
  /// Roughly how many photos, or how many more, an audit would take to settle it, if the share stays where it is.
  std::optional<std::int64_t> photos_to_audit = {};

  [[nodiscard]] Basis basis() const { return by_mass ? Basis::mass : by_count ? Basis::count : Basis::area; }
  /// What it is held against.
  [[nodiscard]] std::optional<double> figure_of(const Share& share) const;
  [[nodiscard]] std::optional<Interval> interval_of(const Share& share) const;
};

/// Photos that show the same thing. Only the first counts.
struct StillStretch {
  std::string first;
  std::string last;
  std::size_t repeats = 0;
};

/// How a stretch of photos differs in one measure: brightness, contrast, sharpness, coverage or score. A
/// `blank` picture has no values.
struct Departure {
  std::string measure;
  double value = 0;
  double usual = 0;
  bool from_good_day = false;  ///< `usual` is the good day's, not this lot's.

  /// It then casts doubt on what was found.
  [[nodiscard]] bool is_of_picture() const { return measure != "coverage" && measure != "score"; }
};

/// Photos in a row that are unlike the others. They count all the same.
struct VELOURS_API FlaggedStretch {
  std::string first;
  std::string last;
  std::size_t photos = 0;
  std::vector<Departure> departures;

  /// Such as "sharpness 1.2, usually 4.8".
  [[nodiscard]] std::string reasons() const;
};

/// What keeps a lot from passing, whatever its intervals say. docs/verdicts.md explains each.
enum class Doubt {
  unseen,    ///< A camera saw too little of the lot's time.
  assumed,   ///< Nearly all is assumed to be `rest`, and nothing shows that the model sees in such pictures.
  capped,    ///< The objects that `max_objects` left out could break a limit.
  departed,  ///< With the finished photos that have since left, a limit would not be met.
  order,     ///< The order of the photos is unknown, and could change the verdict.
  rates,     ///< Some cameras take more photos than others, and a limit would break if all weighed alike.
  overlap,   ///< Only some photos were found to overlap, and a limit may break if the others do too.
  accuracy,  ///< The accuracy does not fit the pipeline, or an audit or a correction is missing.
};

VELOURS_API std::string_view to_string(Doubt doubt);

struct Camera {
  std::string name;
  std::size_t photos = 0;
  double seen = 0;                              ///< The part of the lot's time in which it saw the belt.
  std::map<std::string, double> measures = {};  ///< The median of each. Slices have none.
  /// The part of the belt that passed which it saw. Absent unless its photos overlap.
  std::optional<double> belt_seen = {};
};

struct Series;

struct VELOURS_API Composition {
  static constexpr const char* type_name = "composition";

  std::vector<Share> classes;
  std::vector<Share> groups;
  std::vector<Limit> limits;
  Verdict verdict = Verdict::none;
  std::int64_t area = 0;          ///< Of all material.
  std::string rest;               ///< The class that takes uncovered pixels, if any.
  std::int64_t assumed_area = 0;  ///< How many it took.
  Lot lot;
  std::size_t empty_photos = 0;            ///< Photos without an object that counts.
  std::vector<std::string> capped_photos;  ///< Photos with more objects than the detector may return.
  std::vector<StillStretch> stills;
  std::vector<FlaggedStretch> flagged;
  std::map<std::string, double> measures;  ///< The median of each, over the lot.
  std::vector<Camera> cameras;
  std::vector<Doubt> doubts;
  std::size_t copies = 0;              ///< Photos that the lot has under another name too.
  std::size_t departed_photos = 0;     ///< Finished photos that have left the job's folders, and do not count.
  std::size_t wrong_clock_photos = 0;  ///< Photos that go by when they reached a watch.
  std::size_t overlapping_photos = 0;  ///< Photos that show some of the belt of an earlier one, which counts once.
  bool lacks_belt_direction = false;   ///< A `belt_width` was given, but no motion told which way it runs.
  ModelErrors model_errors;
  std::vector<ModelUsed> models;        ///< Slices have none.
  std::vector<Correction> corrections;  ///< Those that hold, of the lot's photos. Slices have none.
  /// The figures of each photo, for later summaries. A job does not store them with the lot's.
  std::shared_ptr<const Series> series;

  /// A class or a group. Throws Error if there is none of that name.
  [[nodiscard]] const Share& share(std::string_view name) const;
  /// Null if the class or group has none.
  [[nodiscard]] const Limit* limit(std::string_view name) const;
  /// Those that were done, less the copies and the repeats of still stretches.
  [[nodiscard]] std::size_t counted_photos() const;
  [[nodiscard]] std::size_t repeated_photos() const;
  [[nodiscard]] std::size_t flagged_photos() const;
  /// The camera that saw the least of the lot's time. Null without any.
  [[nodiscard]] const Camera* least_seeing_camera() const;
  /// That of the camera that saw the least of its belt. Absent unless it is known for each.
  [[nodiscard]] std::optional<double> belt_seen() const;
  [[nodiscard]] bool has(Doubt doubt) const;
  /// Sentences that give the reasons for the verdict, and what else a reader should know of the figures.
  [[nodiscard]] std::vector<std::string> remarks() const;
  /// A sentence or two on what the intervals cover.
  [[nodiscard]] std::string about_intervals() const;

  /// What the step's JSON file holds.
  [[nodiscard]] std::string json() const;
  [[nodiscard]] Overview overview(const std::string& step) const;
  /// The shares of the area, and the verdict.
  [[nodiscard]] std::vector<Gauge> gauges() const;
};

/// The built-in traits of a composition.
namespace trait {
/// A `std::vector<std::string>`: the classes that count against a limit, as more of them would break it.
constexpr const char* unwanted = "unwanted";
/// A `std::vector<double>`: what a pixel of each class weighs against the limits.
constexpr const char* weights = "weights";
}  // namespace trait

/// Such as "5.04%", or "–" for none. A share is never rounded to 0, to 100% or onto its `limit`.
VELOURS_API std::string percent(std::optional<double> share, const Limit* limit = nullptr);

/// Such as "0.20% to 1.35%", or "–".
VELOURS_API std::string to_string(std::optional<Interval> interval, const Limit* limit = nullptr);

/// Such as "at most 0.5%", or "at most 0.5% by mass".
VELOURS_API std::string to_string(const Limit& limit);

}  // namespace velours
