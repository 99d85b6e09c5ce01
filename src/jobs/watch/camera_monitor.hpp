#pragma once

#include <set>

#include "jobs/watch/periods.hpp"

namespace velours::watch {

/// The time to give a photo, if its own cannot be right.
std::optional<Time> time_by_arrival(const Arrival& photo, const PhotoInfo& info, bool was_there_at_the_start);

/// Knows each camera's last minutes. It tells, once each, of a camera whose clock is wrong and of one that has fallen
/// silent. docs/watching.md has the rules.
class CameraMonitor {
 public:
  struct Shot {
    PhotoFile file;
    std::string checksum;
  };

  struct Camera {
    bool is_guessed = false;
    bool is_backlog = false;  ///< Its photos are over a day old, and so no sign of life.
    std::string folder;
    absl::Time first;
    std::multiset<absl::Time> latest = {};
    std::multimap<absl::Time, Shot> recent = {};  ///< Those of its last window. Never empty.
    absl::Time heard = {};                        ///< When its latest photo came.
    std::optional<absl::Time> told = {};          ///< When its silence was last logged or tried to be delivered.
    bool is_delivered = false;
    std::size_t photos_behind = 0;  ///< In a row, that were older than its window.

    [[nodiscard]] absl::Time last() const { return *latest.rbegin(); }
    /// Zero until it has two photos.
    [[nodiscard]] absl::Duration usual_pause() const;
    /// When its next photo would be long overdue.
    [[nodiscard]] absl::Time alive_until() const;
  };

  CameraMonitor(job::Runner& runner, absl::Duration grace, absl::Duration window);

  /// Gives the `time_by_arrival` of a photo that was just done, and tells of a wrong clock.
  std::optional<Time> mend_time(const Arrival& photo, bool was_there_at_the_start);
  /// Takes note of a photo that is done.
  void hear(const Heard& heard);
  /// Without those that have only begun a new folder.
  const std::map<std::string, Camera>& cameras();
  /// The last window of each camera, but for those that had stopped before the others' began.
  std::multimap<absl::Time, Shot> recent_photos();
  /// All that landed before `horizon` has been heard of.
  void tell_of_silence(absl::Time horizon);

 private:
  void trim(Camera& camera) const;
  void forget_those_that_moved();
  [[nodiscard]] std::optional<absl::Time> start_of_shift(absl::Time now) const;
  void tell(const std::string& name, Camera& camera);

  job::Runner& runner_;
  absl::Duration grace_;
  absl::Duration window_;
  timing::Calendar calendar_;
  absl::Time started_;
  std::map<std::string, Camera> cameras_;
  std::set<std::string> newcomers_;  // cameras that may be a known one in a new folder
  std::set<std::string> wrong_clocks_;
};

}  // namespace velours::watch
