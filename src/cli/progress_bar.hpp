#pragma once

#include <chrono>

#include "velours/job.hpp"

namespace velours::cli {

/// A line on stderr that redraws itself, and is gone at the end. It stays silent unless stderr is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(const Progress& progress);
  /// Makes way for another line.
  void clear() const;

 private:
  bool on_terminal_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace velours::cli
