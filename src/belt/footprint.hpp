#pragma once

#include <vector>

#include "belt/boxes.hpp"
#include "belt/odometer.hpp"
#include "velours/mask.hpp"

namespace velours::belt {

/// How much belt an object covers, from views that the frame's edge, a guard or the detector may have cut short.
class Footprint {
 public:
  /// `shift` is how far the object has moved since the view before.
  void add(const Mask& mask, Box box, Point shift, const Pose& pose);

  /// On the belt's plane, in frames: the median of its whole views, or else pieced together from the others.
  [[nodiscard]] double area(Perspective perspective) const;

 private:
  /// One that is clear of the frame's edge.
  struct ClearView {
    Box box;
    double area;  // in the picture, as the perspective is known better later
  };

  [[nodiscard]] Box seen_before(Box box, const Pose& pose) const;

  std::vector<ClearView> views_;
  double latest_view_travel_ = 0;
  std::optional<Box> hull_;  // of all views, in the latest one's picture
  Point extent_;             // the hull's greatest width and height
  double pieced_area_ = 0;
  double largest_area_ = 0;
  // The belt's travel at the two views that are furthest apart.
  double least_travel_ = 0;
  double most_travel_ = 0;
};

}  // namespace velours::belt
