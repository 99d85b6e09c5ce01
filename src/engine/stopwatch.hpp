#pragma once

#include <chrono>

#include "velours/session.hpp"

namespace velours {

/// Adds the time and memory of its own lifetime to a step's usage.
class Stopwatch {
 public:
  explicit Stopwatch(StepUsage& usage);
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch();

 private:
  StepUsage& usage_;
  std::int64_t earlier_peak_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace velours
