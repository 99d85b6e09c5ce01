#pragma once

#include "quality/statistics/series.hpp"

namespace velours {

/// How much belt a feed's photos show, and how wide it is.
class BeltArea {
 public:
  /// `region` is of the feed's size.
  explicit BeltArea(Mask region);

  [[nodiscard]] const Mask& region() const { return region_; }
  /// As Amount::cut_ends, of one object.
  [[nodiscard]] std::array<std::uint32_t, 2> cut_ends(const Mask& object) const;

  /// The pixels of the region that show new belt, less those of ignored objects. `progress` is null for a photo that is
  /// not followed. Takes the feed's photos in their order.
  std::int64_t add(const std::vector<Mask>& ignored, const belt::Progress* progress);

 private:
  Mask region_;
  std::array<Mask, 4> edges_;  // bands along its left, right, top and bottom
  std::vector<Mask> latest_ignored_;
};

/// How many pixels of a photo the belt is wide, at the scale of the picture's centre. It fills the photo, or `region`.
double belt_width_in_pixels(Size photo, const Mask* region, const belt::Pose& pose);

}  // namespace velours
