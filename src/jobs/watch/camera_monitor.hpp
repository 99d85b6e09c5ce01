#pragma once

#include <set>

#include "jobs/watch/inbox.hpp"

namespace velours::watch {

/// Tells, once each, of a camera whose clock is wrong and of one that has fallen silent. docs/watching.md has the
/// rules.
class CameraMonitor {
 public:
  CameraMonitor(job::Runner& runner, absl::Duration grace);

  /// The time to give a photo that was just done, if its own cannot be right.
  std::optional<Time> mend_time(const Arrival& photo, bool was_there_at_the_start);
  /// Takes note of a photo that is done.
  void hear(const Arrival& photo);
  /// All that landed before `horizon` has been heard of.
  void tell_of_silence(absl::Time horizon);

 private:
  struct Camera {
    bool is_guessed = false;
    std::string folder;
    absl::Time first;
    std::multiset<absl::Time> latest = {};
    absl::Time heard = {};
    std::optional<absl::Time> told = {};  // when its silence was last logged or tried to be mailed
    bool is_delivered = false;

    [[nodiscard]] absl::Time last() const { return *latest.rbegin(); }
    [[nodiscard]] absl::Duration usual_pause() const;
  };

  void forget_those_that_moved();
  [[nodiscard]] std::optional<absl::Time> start_of_shift(absl::Time now) const;
  void tell(const std::string& name, Camera& camera);

  job::Runner& runner_;
  absl::Duration grace_;
  timing::Calendar calendar_;
  absl::Time started_;
  std::map<std::string, Camera> cameras_;
  std::set<std::string> newcomers_;  // cameras that may be a known one in a new folder
  std::set<std::string> wrong_clocks_;
};

}  // namespace velours::watch
