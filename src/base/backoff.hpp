#pragma once

#include <algorithm>
#include <cstddef>

namespace velours {

/// When to try again what has failed: after one photo, and after twice as many each further time.
class Backoff {
 public:
  void fail(std::size_t photo) {
    constexpr std::size_t longest = 256;
    if (failed_ && photo == failed_at_) return;
    // A failure long after the last is news, not a repeat.
    photos_ = failed_ && photo < failed_at_ + photos_ + longest ? std::min(2 * photos_, longest) : 1;
    failed_at_ = photo;
    failed_ = true;
  }

  [[nodiscard]] bool allows(std::size_t photo) const { return !failed_ || photo > failed_at_ + photos_; }

 private:
  bool failed_ = false;
  std::size_t failed_at_ = 0;
  std::size_t photos_ = 1;
};

}  // namespace velours
