#pragma once

#include <list>

#include "belt/stretch.hpp"

namespace velours::belt {

/// Follows a lot's objects from photo to photo, camera by camera. Its memory does not grow with the photos.
/// docs/tracking.md has the rules.
class Tracker {
 public:
  /// Takes the next photo. `number` is for the caller to know it by.
  Progress add(std::uint32_t number, const PhotoInfo& photo, const FrameSignature& signature,
               std::span<const Sighting> sightings);
  /// For a photo that is known to show its camera's belt as the one before did.
  void add_repeat(const PhotoInfo& photo);
  /// The objects that no Progress has listed as passed.
  [[nodiscard]] std::vector<Passed> remaining() const;
  /// Keeps its ids apart from those that another has given.
  void number_after(const Tracker& other) { next_id_ = std::max(next_id_, other.next_id_); }

 private:
  struct Open {
    std::string camera;
    bool camera_is_guessed;
    Stretch stretch;
  };

  [[nodiscard]] std::vector<std::list<Open>::iterator> candidates_for(const PhotoInfo& photo);
  void close_old_stretches(Progress& progress);

  std::list<Open> open_;  // the one that was last extended comes first
  std::int64_t next_id_ = 1;
  std::size_t lone_photos_ = 0;  // in a row
};

}  // namespace velours::belt
