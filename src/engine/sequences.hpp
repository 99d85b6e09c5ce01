#pragma once

#include <exception>
#include <set>

#include "engine/step_call.hpp"

namespace velours {

/// Runs the steps in sequence for one lot, with a copy of each for each camera.
class Sequences {
 public:
  /// Both must outlive it.
  Sequences(const Pipeline& pipeline, Usage& usage) : pipeline_(pipeline), usage_(usage) {}

  /// Adds the steps' outputs for the camera's next photo to `results`. Returns the first exception, if a step failed.
  [[nodiscard]] std::exception_ptr advance(const Photo& photo, Results& results, bool replayed);
  /// The same for a photo that is no part of any sequence.
  [[nodiscard]] std::exception_ptr run_alone(const Photo& photo, Results& results);

  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct Camera {
    std::optional<Time> latest;
    std::map<const CheckedStep*, std::unique_ptr<SequenceStep>> bodies;
  };

  std::exception_ptr run(Camera& camera, const Photo& photo, Results& results, bool replayed);

  const Pipeline& pipeline_;
  Usage& usage_;
  std::map<std::string, Camera> cameras_;
  std::set<std::string> failed_steps_;
  std::vector<std::string> warnings_;
  std::size_t warning_count_ = 0;
};

}  // namespace velours
