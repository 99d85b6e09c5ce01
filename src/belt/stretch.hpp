#pragma once

#include <map>

#include "belt/association.hpp"

namespace velours::belt {

/// A sighting, as one of its object's.
struct Identity {
  std::int64_t id = 0;  ///< From 1, and unique in the lot.
  int sightings = 0;
  std::string class_name;  ///< By the vote so far.
  double area = 0;         ///< As Footprint::area, so far.
  bool is_best_view = false;
  bool is_whole = false;
};

/// An object that will not be seen again.
struct Passed {
  std::int64_t id = 0;
  std::uint32_t first_photo = 0;
  std::string class_name;
  double area = 0;                ///< As Footprint::area.
  bool is_of_lone_photo = false;  ///< Its photo overlaps no other.
};

/// How a photo lies to its camera's earlier ones.
enum class Overlap {
  none,     ///< It shows other belt than they would lead one to expect.
  unknown,  ///< Nothing in it tells, as on an empty belt.
  found,
};

/// What one photo adds to what is known of the belt.
struct Progress {
  Overlap overlap = Overlap::none;
  std::uint32_t photo = 0;    ///< The caller's number for it.
  std::uint32_t stretch = 0;  ///< That of its stretch's first photo, which may be itself.
  Pose pose;
  double new_travel = 0;               ///< How far it reaches beyond the belt that was seen before.
  std::map<int, Identity> identities;  ///< By the sightings' instance ids.
  std::vector<Passed> passed;
  /// The ids of this photo's objects that a person has removed. They have no identity, and never pass.
  std::vector<std::int64_t> removed;
};

/// Photos in a row that overlap, and the objects on them that may be seen again.
class Stretch {
 public:
  /// A photo and its sightings. `next_id` is for the objects that are new.
  struct Arrival {
    std::uint32_t number;
    const View& view;
    std::span<const Sighting> sightings;
    std::int64_t& next_id;
  };

  /// `before` is the camera's latest stretch, or null.
  Stretch(const Arrival& first, const Stretch* before, Progress& progress);

  /// The photo is added only if an overlap is found.
  Overlap extend(const Arrival& next, Progress& progress);
  /// The belt has stood until then.
  void stand(std::optional<Time> time) { odometer_.stand(time); }
  /// Appends the objects that are left.
  void list_objects(std::vector<Passed>& passed) const;

 private:
  /// How a photo lies to the one before.
  struct Fit {
    std::optional<Alignment> motion;  ///< None if the belt stands.
    Association objects;
  };

  [[nodiscard]] std::optional<Fit> best_of(std::span<const Odometer::Candidate> candidates, const Arrival& next) const;
  [[nodiscard]] std::vector<Odometer::Candidate> candidates_from_objects(const Arrival& next) const;
  [[nodiscard]] bool has_lost_objects(const Arrival& next, const Alignment* at_same_speed) const;
  [[nodiscard]] Association associate_after(const Arrival& next, const std::optional<Alignment>& motion) const;
  [[nodiscard]] bool may_be_look_alike(const Arrival& next, const Alignment& motion,
                                       const Association& association) const;
  [[nodiscard]] bool stands(const View& view, const Association& in_place, bool is_on_time) const;
  bool is_borne_out(const Association& association);
  void take(const Arrival& photo, const Association& association, Progress& progress);
  [[nodiscard]] Passed as_passed(const Object& object) const;

  std::uint32_t first_photo_;
  bool is_lone_photo_ = true;
  Odometer odometer_;
  std::vector<Object> objects_;
  // The belt between these has been seen.
  double least_travel_ = 0;
  double most_travel_ = 0;
  /// How many more of the objects have lately been missing than the pictures' motion allows.
  double discord_ = 0;
};

}  // namespace velours::belt
