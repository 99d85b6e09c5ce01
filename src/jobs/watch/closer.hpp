#pragma once

#include "jobs/watch/lots_reader.hpp"

namespace velours::watch {

/// Gives each day or lot a report of its own, and so its mail, once its photos are in; and another if its verdict
/// changes. It looks at the periods only when one may be due, and then only at those that are open or have news.
class Closer {
 public:
  /// Every period misses a camera among `streams` that it has no photo of.
  Closer(job::Runner& runner, Inbox& inbox, absl::Duration grace, Names streams);

  /// Takes note of a photo that has got its result. One of an earlier run, such as a batch, may be news too.
  void hear(const Heard& heard, bool is_of_earlier_run = false);
  /// Takes note of the runner's new review, which may be of periods that have closed.
  void hear_of_review();
  [[nodiscard]] bool has_new_lots() const { return lots_.has_changed(); }
  /// Reads the lots file if it has changed, and then gives true.
  bool read_lots();
  /// It also files the photos that nothing needs, but none from `open_since` on that is outside every lot.
  void close_what_is_due(absl::Time open_since);

  [[nodiscard]] const timing::Timetable& timetable() const { return lots_.timetable(); }
  [[nodiscard]] Names expected_cameras(const Period& period) const;
  [[nodiscard]] std::size_t undelivered() const;

 private:
  struct Setback {
    absl::Time when;
    std::size_t undelivered = 0;
  };

  [[nodiscard]] bool is_pruned(const Period& period) const;
  [[nodiscard]] bool needs_judging(const Period& period) const;
  [[nodiscard]] absl::Time due_time(const Period& period, bool is_correction) const;
  void take_back(std::span<const PhotoFile> unfiled);
  void withdraw_at(Time moment);
  Periods gather();
  bool settle(const Period& period);
  void file_photos(const Periods& periods, const std::set<absl::Time>& unsettled, absl::Time open_since);
  Results summarise(const Period& period, LotOptions options);
  bool close(const Period& period, const std::string& earlier_verdict, const Names& expected_cameras);
  bool reconsider(const Period& period, const Closing& earlier);
  [[nodiscard]] job::HistoryEntry entry_for(const Period& period) const;
  void tell_of_late_photos(const Period& period, bool is_own, bool is_changed);

  job::Runner& runner_;
  Inbox& inbox_;
  job::Filing filing_;
  job::History history_;
  absl::Duration grace_;
  Names streams_;
  LotsReader lots_;
  absl::Time started_;
  absl::Time next_look_ = absl::InfinitePast();
  std::map<std::string, Setback> setbacks_;  // by period
};

}  // namespace velours::watch
