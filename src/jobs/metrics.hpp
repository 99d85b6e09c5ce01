#pragma once

#include <chrono>

#include "velours/job.hpp"

namespace velours::job {

/// A run's counters, as a file for Prometheus' node exporter. docs/watching.md lists them.
class Metrics {
 public:
  /// Without a file it writes nothing. Throws Error if the file cannot be written, or is someone else's.
  Metrics(const std::filesystem::path& file, const std::filesystem::path& job_folder, Logger log);

  void take_summaries(const Results& summaries);
  /// A failure is logged once, and stops no job.
  void write();
  /// At most once a second.
  void write_if_due();

  std::size_t done = 0;
  std::size_t failed = 0;
  std::size_t late = 0;
  std::size_t waiting = 0;
  std::size_t closed = 0;
  std::size_t corrections = 0;
  std::size_t silent_cameras = 0;
  std::size_t alarms = 0;
  std::size_t undelivered = 0;
  double lag_seconds = 0;
  double refresh_seconds = 0;
  std::time_t last_photo = std::time(nullptr);
  std::map<MemoryMove::Kind, std::size_t> memory_moves;

 private:
  [[nodiscard]] std::string text() const;

  std::optional<OutputFolder> folder_;
  std::string name_;
  std::string folder_label_;
  Logger log_;
  std::map<std::string, std::string> gauges_;  // the summaries' lines, by name
  std::chrono::steady_clock::time_point written_;
  bool is_failing_ = false;
};

}  // namespace velours::job
