#pragma once

#include "quality/statistics/series.hpp"

namespace velours {

/// The objects of photos that overlap. Each counts once, with the photo that first showed it.
class FollowedObjects {
 public:
  /// `region` is null without `rest`.
  void add(const belt::Progress& progress, const Instances& instances, const Mask* region, const Names& classes);
  void add(std::span<const belt::Passed> passed, const Names& classes);

  /// Gives these objects to the samples of their scenes, in place of those that the samples show. `assumed_area` may
  /// then be negative, where an object is larger than the belt that came with it.
  void hand_to(Series& series) &&;

 private:
  struct Object {
    std::uint32_t scene;
    std::uint16_t class_index;
    std::uint16_t part_inside;  // of UINT16_MAX
    float area;                 // in frames
  };

  std::deque<Object> objects_;
  std::vector<bool> is_followed_;               // by scene
  std::map<std::int64_t, double> part_inside_;  // of those that have not passed: the most of any sighting
};

}  // namespace velours
