#pragma once

#include <set>
#include <utility>

#include "velours/session.hpp"

namespace velours::watch {

/// Each refresh meets the same failures again. Only the new ones are logged.
class DeduplicatingLog {
 public:
  explicit DeduplicatingLog(Logger log) : log_(std::move(log)) {}

  void write(LogLevel level, const std::string& message) {
    const bool is_new =
        level != LogLevel::warning || (warnings_.insert(message).second && !earlier_warnings_.contains(message));
    if (is_new && log_) log_(level, message);
  }

  void begin_round() { earlier_warnings_ = std::exchange(warnings_, {}); }

 private:
  Logger log_;
  std::set<std::string> warnings_;
  std::set<std::string> earlier_warnings_;
};

}  // namespace velours::watch
