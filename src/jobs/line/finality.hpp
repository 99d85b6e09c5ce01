#pragma once

#include "jobs/line/job_reader.hpp"

namespace velours::job {

/// Tells which of a job's verdicts a plant may act on. Make it and use it within one snapshot of the job.
class Finality {
 public:
  /// `is_running` is whether a process holds the job's folder.
  Finality(JobReader& job, bool is_running);

  /// Whether it is over, and the job knows of nothing that could change it.
  [[nodiscard]] bool is_final(const HistoryEntry& entry) const;
  /// The entry's JSON, with that as `is_final`.
  [[nodiscard]] Json json_of(const HistoryEntry& entry) const;
  /// Whether there is a later lot of this id, or without an id, a later lot or day. The earlier one's verdict is then
  /// not the one that is asked for.
  [[nodiscard]] bool is_superseded(const HistoryEntry& entry, const std::string& id) const;

 private:
  const History& history_;
  bool is_watch_;
  bool is_up_to_date_;
  std::optional<Time> earliest_waiting_;
  std::map<std::string, Time> unsettled_starts_;  // by lot id
};

}  // namespace velours::job
