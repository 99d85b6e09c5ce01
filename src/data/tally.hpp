#pragma once

#include "data/packed_samples.hpp"
#include "data/stills.hpp"

namespace velours {

/// Counts the pixels of disjoint instances, photo by photo and in any order.
class Tally {
 public:
  explicit Tally(const TallyRules& rules) : series_{rules}, stills_(rules.classes) {}

  [[nodiscard]] const TallyRules& rules() const { return series_.rules; }

  /// Departed photos come after the others.
  void add(const PhotoInfo& photo, const Look& look, const Instances& instances, bool departed);
  /// The composition takes the series.
  [[nodiscard]] Composition conclude(const Lot& lot) &&;

 private:
  std::uint32_t feed_of(const PhotoInfo& photo, Size size);
  std::int64_t uncovered_area(const Instances& instances);

  Series series_;                                                     // without its samples until the end
  std::map<std::tuple<std::string, int, int>, std::uint32_t> feeds_;  // by camera, width and height
  PackedSamples samples_;
  Stills stills_;
  std::map<std::pair<int, int>, Mask> regions_;  // by the photo's width and height
};

}  // namespace velours
