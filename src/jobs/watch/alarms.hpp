#pragma once

#include <absl/time/clock.h>

#include <list>

#include "jobs/alarm_log.hpp"
#include "jobs/watch/periods.hpp"
#include "quality/statistics/readings.hpp"
#include "steps/alarm_rules.hpp"

namespace velours::watch {

/// What a pipeline's `alarms` step asks, or the defaults.
struct AlarmPlan : steps::AlarmRules {
  static AlarmPlan of(const Pipeline& pipeline);

  std::string composition = {};  ///< The step's name. Empty if the pipeline has none.
  std::optional<Source> instances = {};
};

/// Raises and clears alarms, and tells of both. They outlast the process. docs/outputs.md has the rules.
class Alarms {
 public:
  Alarms(job::Runner& runner, AlarmPlan plan, absl::Duration grace);

  /// A photo that is not new was done by an earlier run, which may have been killed before it looked.
  void hear(const Heard& heard);
  /// Takes the limits over the last window, whose photos are from `first` to `moment`.
  void judge(std::span<const Reading> readings, absl::Time first, absl::Time moment);
  /// Tells what has not been told.
  void tell();

 private:
  struct Open {
    job::Alarm alarm;
    absl::Time heard = absl::Now();  // when a photo last spoke for it, by the watch's clock: cameras' clocks differ
    std::optional<absl::Time> within_since = {};
    absl::Time next_telling = absl::InfinitePast();
  };

  [[nodiscard]] Open* raised(std::string_view kind, const std::string& name);
  void raise(const std::string& kind, const std::string& name, std::string text, Json facts, absl::Time moment);
  void clear(job::Alarm& alarm);
  [[nodiscard]] std::string clock_time(absl::Time moment) const;

  job::Runner& runner_;
  AlarmPlan plan_;
  absl::Duration grace_;
  job::AlarmLog log_;
  std::list<Open> open_;
  absl::Time last_heard_ = absl::Now();  // of any photo
  absl::Time latest_moment_ = absl::InfinitePast();
  bool is_behind_ = false;
  std::map<std::string, std::optional<Time>> seen_earlier_;  // by class, in earlier runs
};

}  // namespace velours::watch
