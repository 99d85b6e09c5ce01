#pragma once

#include "quality/statistics/packed_samples.hpp"
#include "quality/statistics/stills.hpp"

namespace velours {

/// Counts the pixels of disjoint instances, photo by photo and in any order.
class Tally {
 public:
  explicit Tally(const TallyRules& rules) : series_{rules} {}

  [[nodiscard]] const TallyRules& rules() const { return series_.rules; }

  /// Departed photos come after the others.
  void add(const PhotoInfo& photo, const FrameSignature& signature, const Instances& instances,
           const Stills::Match& match, bool departed);
  void add_unknown_departed() { ++series_.unknown_departed; }
  /// The composition takes the series.
  [[nodiscard]] Composition conclude(const Lot& lot, bool may_have_missed_repeats) &&;

 private:
  std::uint32_t feed_of(const PhotoInfo& photo, Size size);
  std::int64_t uncovered_area(const Instances& instances);

  Series series_;                                                     // without its samples until the end
  std::map<std::tuple<std::string, int, int>, std::uint32_t> feeds_;  // by camera, width and height
  PackedSamples samples_;
  std::map<std::pair<int, int>, Mask> regions_;  // by the photo's width and height
};

}  // namespace velours
