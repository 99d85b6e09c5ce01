#pragma once

#include <exception>
#include <set>

#include "engine/step_call.hpp"

namespace velours {

/// A step in sequence failed on a stored photo that has been moved or deleted since. The step is not to blame.
class LostPixels : public PhotoError {
 public:
  using PhotoError::PhotoError;
};

/// Removes what the steps in sequence gave, as a host may replay what they gave in another lot.
void drop_sequence_outputs(const Pipeline& pipeline, Results& results);

/// Runs the steps in sequence for one lot, with a copy of each for each camera.
class Sequences {
 public:
  /// Both must outlive it.
  Sequences(const Pipeline& pipeline, Usage& usage) : pipeline_(pipeline), usage_(usage) {}

  /// Adds the steps' outputs for the camera's next photo to `results`. Returns the first exception, if a step failed.
  /// Throws LostPixels instead if the photo is replayed and can no longer be read.
  [[nodiscard]] std::exception_ptr advance(const Photo& photo, Results& results, bool replayed);

  /// The same for a photo that has left the job, as a lot of its own. Only the steps that take such photos get it, and
  /// one that fails gives nothing.
  void add_departed(const Photo& photo, Results& results);

  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct Camera {
    std::optional<Time> latest;
    std::map<const CheckedStep*, std::unique_ptr<SequenceStep>> bodies;
  };

  /// What the steps keep between photos.
  struct State {
    std::map<std::string, Camera> cameras;
    std::map<std::string, std::any> shared;

    /// Fresh bodies take over if the photo is older than the one before.
    Camera& camera_of(const Photo& photo);
  };

  void run(const CheckedStep& step, SequenceStep& body, State& state, const Photo& photo, Results& results,
           bool replayed);

  const Pipeline& pipeline_;
  Usage& usage_;
  State present_;
  State departed_;
  std::set<std::string> failed_steps_;
  std::vector<std::string> warnings_;
  std::size_t warning_count_ = 0;
};

}  // namespace velours
