#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "belt/footprint.hpp"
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
  bool is_corrected = false;   ///< A person gave it its class, which settles the vote. An empty one removes the object.

  static Sighting of(const Instance& instance, Size photo);
  static Sighting of(const Crop& crop, Size photo);
  /// The same, as one that a person has removed.
  [[nodiscard]] Sighting removed() const { return {instance_id, {}, score, box, mask, false, true}; }
};

/// How an object has got from one sighting to the next.
enum class Path { with_belt, rolled, fixed };

/// One object on the belt, and what its sightings add up to.
class Object {
 public:
  /// `photo` is whatever number the caller knows the first photo by.
  Object(std::int64_t its_id, std::uint32_t photo) : id(its_id), first_photo(photo) {}

  /// True if it is the best view so far.
  bool add(const Sighting& sighting, const Pose& pose, Path path);

  /// By a vote, in which a sighting weighs by its score and its size.
  [[nodiscard]] const std::string& class_name() const;
  [[nodiscard]] bool is_removed() const { return is_corrected_ && class_name().empty(); }

  std::int64_t id;
  std::uint32_t first_photo;
  int sightings = 0;
  Footprint footprint;

  // Of the latest sighting.
  Box box;
  Point position;
  double travel = 0;
  bool was_just_seen = false;

 private:
  void vote(const Sighting& sighting);

  std::vector<std::pair<std::string, double>> votes_;
  bool is_corrected_ = false;
  float best_view_ = -1;
};

}  // namespace velours::belt
