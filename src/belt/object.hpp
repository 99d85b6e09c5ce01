#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "belt/odometer.hpp"
#include "velours/instances.hpp"

namespace velours::belt {

/// One object in one photo.
struct Sighting {
  int instance_id = 0;
  std::string_view class_name;
  float score = 1;
  Box box;                     ///< In fractions of the frame, from its centre.
  const Mask* mask = nullptr;  ///< Without one, the object has no area.
  bool is_voted = false;       ///< Its class is already a vote over the object's sightings so far.

  static Sighting of(const Instance& instance, Size photo);
  static Sighting of(const Crop& crop, Size photo);
};

Point centre_of(Box box);

/// Whether the frame's edge may hide a part of what is in the box.
bool is_cut(Box box);

/// Where a box shows once the belt has moved by `shift`.
Box moved(Box box, Point shift, Perspective perspective);

/// One object on the belt, and what its sightings add up to.
class Object {
 public:
  /// `photo` is whatever number the caller knows the first photo by.
  Object(std::int64_t its_id, std::uint32_t photo) : id(its_id), first_photo(photo) {}

  /// True if it is the best view so far. A fixture does not move with the belt.
  bool add(const Sighting& sighting, const Pose& pose, bool is_fixture = false);

  /// By a vote, in which a sighting weighs by its score and its size.
  [[nodiscard]] const std::string& class_name() const;
  /// On the belt's plane, in frames: the median of its whole views, or else pieced together from the cut ones.
  [[nodiscard]] double area(Perspective perspective) const;

  std::int64_t id;
  std::uint32_t first_photo;
  int sightings = 0;

  // Of the latest sighting.
  Box box;
  Point position;
  double travel = 0;
  bool was_just_seen = false;

 private:
  void vote(const Sighting& sighting);
  void measure(const Sighting& sighting, const Pose& pose);

  std::vector<std::pair<std::string, double>> votes_;
  struct WholeView {
    Point centre;
    double area;  // in the picture, as the perspective is known better later
  };
  std::vector<WholeView> whole_views_;
  double latest_whole_travel_ = 0;
  double pieced_area_ = 0;
  // The belt's travel at the two sightings that are furthest apart.
  double least_travel_ = 0;
  double most_travel_ = 0;
  float best_view_ = -1;
};

}  // namespace velours::belt
