#pragma once

#include "watch/periods.hpp"

namespace velours::watch {

/// Gives each day or lot a report of its own, and so its mail, once its photos are in.
class Closer {
 public:
  Closer(job::Run& run, absl::Duration grace);

  void close_what_is_due(Inbox& inbox);
  /// Empty without lots.
  [[nodiscard]] const std::filesystem::path& lots_file() const { return timetable_.lots_file; }

 private:
  struct Setback {
    absl::Time when;
    std::size_t undelivered = 0;
  };

  [[nodiscard]] std::filesystem::path folder_of(const Period& period) const;
  [[nodiscard]] bool is_closed(const Period& period) const;
  [[nodiscard]] bool is_due(const Period& period, absl::Time horizon) const;
  [[nodiscard]] std::vector<const Arrival*> each_once(const Period& period) const;
  void close(const Period& period);
  void tell_of_late_photos(const Period& period);

  job::Run& run_;
  absl::Duration grace_;
  timing::Timetable timetable_;
  absl::Time started_;
  absl::Time first_started_;                 // of any watch in this folder
  std::map<std::string, Setback> setbacks_;  // by period
};

}  // namespace velours::watch
