#pragma once

#include "time/timetable.hpp"
#include "watch/inbox.hpp"

namespace velours::watch {

/// Gives each day or lot a report of its own, and so its mail, once its photos are in.
class Closer {
 public:
  Closer(job::Run& run, absl::Duration grace)
      : run_(run), grace_(grace), timetable_(timing::Timetable::of(run.session().pipeline())) {}

  void close_what_is_due(Inbox& inbox);

 private:
  struct Period {
    std::string name;
    std::string folder;
    absl::Time end;
    std::vector<Arrival*> photos = {};
  };

  struct Setback {
    absl::Time when;
    std::size_t undelivered = 0;
  };

  [[nodiscard]] std::optional<Period> period_at(absl::Time moment) const;
  [[nodiscard]] std::map<absl::Time, Period> group(Inbox& inbox) const;
  [[nodiscard]] bool is_due(const Period& period, absl::Time horizon) const;
  void close(const Period& period);
  void see_to_closed(const Period& period, Inbox& inbox);

  job::Run& run_;
  absl::Duration grace_;
  timing::Timetable timetable_;
  std::map<std::string, Setback> setbacks_;  // by period
};

}  // namespace velours::watch
