#pragma once

#include "data/packed_samples.hpp"
#include "data/stills.hpp"

namespace velours {

/// Counts the pixels of disjoint instances, photo by photo.
class Tally {
 public:
  explicit Tally(const TallyRules& rules) : series_{rules}, stills_(rules.classes) {}

  [[nodiscard]] const TallyRules& rules() const { return series_.rules; }

  void add(const PhotoInfo& photo, const Look& look, const Instances& instances);
  /// The composition takes the series.
  [[nodiscard]] Composition conclude(const Lot& lot) &&;

 private:
  std::int64_t uncovered_area(const Instances& instances);

  Series series_;  // without its samples until the end
  PackedSamples samples_;
  Stills stills_;
  Mask region_;  // at the size of the latest photo
};

}  // namespace velours
