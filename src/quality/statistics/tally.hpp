#pragma once

#include "quality/statistics/belt_area.hpp"
#include "quality/statistics/followed_objects.hpp"
#include "quality/statistics/packed_samples.hpp"
#include "quality/statistics/reviews.hpp"
#include "quality/statistics/stills.hpp"

namespace velours {

/// Counts disjoint instances and their pixels, photo by photo.
class Tally {
 public:
  explicit Tally(const TallyRules& rules) : series_{rules} {}

  [[nodiscard]] const TallyRules& rules() const { return series_.rules; }

  /// Departed photos come after the others. `progress` is null for a photo that is not followed.
  void add(const PhotoInfo& photo, const FrameSignature& signature, const Instances& instances,
           const Stills::Match& match, const belt::Progress* progress, bool departed);
  /// For the photo that was just added: its objects before late corrections, and by an audit. Either may be null.
  void add_review(const Instances* baseline, int draw_number, const Instances* audited);
  void add_unknown_departed() { ++series_.unknown_departed; }
  /// The composition takes the series. `remaining` are the followed objects that have not passed.
  [[nodiscard]] Composition conclude(const Lot& lot, std::span<const belt::Passed> remaining,
                                     bool may_have_missed_repeats, const KnownAccuracy& known = {}) &&;

  Reviews reviews;

 private:
  std::uint32_t feed_of(const PhotoInfo& photo, Size size);
  BeltArea& belt_area_of(std::uint32_t feed);
  std::int64_t assumed_area(const Instances& instances, std::uint32_t feed);
  /// What a photo shows, of which so many pixels are assumed to be `rest`.
  std::vector<Amount> amounts_of(const Instances& instances, std::int64_t assumed, std::uint32_t feed);
  void assume_rest(const Instances& instances, const belt::Progress* progress, Sample& sample);
  void follow(const belt::Progress& progress, const Instances& instances, Sample& sample);
  void weigh_feeds();

  Series series_;                                                     // without its samples until the end
  std::map<std::tuple<std::string, int, int>, std::uint32_t> feeds_;  // by camera, width and height
  PackedSamples samples_;
  std::uint32_t sample_count_ = 0;
  std::uint32_t latest_feed_ = 0;
  FollowedObjects objects_;
  std::map<std::uint32_t, BeltArea> belt_areas_;  // of the latest feeds
};

}  // namespace velours
