#pragma once

#include <absl/time/time.h>

#include <chrono>
#include <functional>

namespace velours::watch {

/// A task that can grow with the line. It is put off so that it takes one part in `parts` of the time at most.
class PeriodicTask {
 public:
  explicit PeriodicTask(absl::Duration interval, int parts = 5) : interval_(interval), parts_(parts) {}

  [[nodiscard]] bool is_due() const { return Clock::now() >= std::max(due_, rested_); }
  /// It need not wait for the rest of its interval.
  void hasten() { due_ = {}; }

  void run(const std::function<void()>& work) {
    const Clock::time_point start = Clock::now();
    due_ = start + absl::ToChronoMilliseconds(interval_);
    work();
    rested_ = start + parts_ * (Clock::now() - start);
  }

 private:
  using Clock = std::chrono::steady_clock;

  absl::Duration interval_;
  int parts_;
  Clock::time_point due_;
  Clock::time_point rested_;
};

}  // namespace velours::watch
