#pragma once

#include <absl/time/time.h>

#include <future>

#include "base/names.hpp"
#include "jobs/record.hpp"

namespace velours::job {

/// Sends the messages in a record's outbox, each step's on a thread of its own, so that a receiver which is slow or
/// down holds up neither the photos nor the other receivers. A message leaves the outbox only once it has arrived, so a
/// kill may send it twice and never loses it.
class Courier {
 public:
  /// `record` must outlive it.
  Courier(const Pipeline& pipeline, Record& record, Logger log);

  /// Takes in the attempts that have ended, and starts those that are due.
  void advance();
  /// Waits a little for an attempt to end. False if none is under way.
  bool wait_briefly();
  /// Sends what can be sent without trying anything again. Gives a sentence for each step that has messages left.
  Names drain();
  [[nodiscard]] std::size_t undelivered() const;
  /// Logs the messages that wait for a step which the pipeline no longer has.
  void warn_of_strays() const;

 private:
  struct Channel {
    std::string step;
    std::shared_ptr<const outputs::Sender> sender;
    std::future<void> attempt = {};
    std::int64_t number = 0;  // of that attempt's message
    absl::Time next_try = absl::InfinitePast();
    absl::Duration backoff = {};
    std::map<std::int64_t, absl::Time> refused = {};  // messages that wait while others go on, until when
    std::string trouble = {};
  };

  void start(Channel& channel);
  void conclude(Channel& channel);
  void complain(Channel& channel, const std::string& trouble);
  [[nodiscard]] std::size_t undelivered(const Channel& channel) const;

  Database& database_;
  Logger log_;
  std::vector<Channel> channels_;
  bool is_draining_ = false;
};

}  // namespace velours::job
