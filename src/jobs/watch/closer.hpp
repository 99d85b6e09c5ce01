#pragma once

#include "jobs/watch/closing.hpp"

namespace velours::watch {

/// Gives each day or lot a report of its own, and so its mail, once its photos are in; and another if its verdict
/// changes.
class Closer {
 public:
  Closer(job::Runner& runner, absl::Duration grace);

  /// It also has the inbox forget the departed photos that nothing needs. True if the job's summaries are then stale.
  bool close_what_is_due(Inbox& inbox);
  /// A correction may be of a period that has closed.
  void review_again() { needs_review_ = true; }

 private:
  struct Setback {
    absl::Time when;
    std::size_t undelivered = 0;
  };

  [[nodiscard]] std::filesystem::path folder_of(const Period& period) const;
  [[nodiscard]] bool is_closed(const Period& period) const;
  [[nodiscard]] bool is_due(const Period& period, absl::Time horizon) const;
  [[nodiscard]] Periods gather(Inbox& inbox) const;
  Periods review(Inbox& inbox);
  bool read_lots();
  Results summarise(const Period& period, const LotOptions& options);
  bool close(const Period& period, const std::string& earlier_verdict, const Names& expected_cameras);
  bool has_another_verdict(const Period& period, const Closing& earlier, const Closing& now);
  void reconsider(const Period& period);
  void tell_of_late_photos(const Period& period, const Inbox& inbox);

  job::Runner& runner_;
  absl::Duration grace_;
  timing::Timetable timetable_;
  std::string lots_stamp_;
  bool needs_review_ = true;
  absl::Time started_;
  absl::Time first_started_;  // of any watch in this folder
  absl::Time lots_changed_;
  std::map<std::string, Setback> setbacks_;  // by period
  std::map<std::string, Period> changed_;    // closed periods whose photos or times are not what they closed with
};

}  // namespace velours::watch
