#pragma once

#include <deque>

#include "jobs/watch/closer.hpp"

namespace velours::watch {

/// The day or lot that is on the belt, whose summaries are the job's. It is a lot that stays open and takes each photo
/// once. It begins anew only where the past has changed: for a correction, or a photo that is late, replaced or moved.
class Headline {
 public:
  Headline(job::Runner& runner, Inbox& inbox, const Closer& closer, absl::Duration grace);

  void hear(const Heard& heard, bool replaces_a_result);
  void begin_anew() { must_begin_anew_ = true; }
  /// Drops the lot, for when memory is short.
  void let_go();

  /// Finds the period, and begins anew if need be. `is_behind` is then true until it has been fed.
  void prepare();
  [[nodiscard]] bool is_behind() const { return !waiting_.empty(); }
  /// Gives the summaries the photos that wait, or as many as it can until `deadline`.
  void feed(absl::Time deadline);
  /// Writes the summaries if they have had news. False if they had none.
  bool summarise();

  /// Without its photos. None before the first photo or lot.
  [[nodiscard]] const std::optional<Period>& period() const { return period_; }
  [[nodiscard]] const std::optional<TimeSpan>& span_of_photos() const { return span_; }
  [[nodiscard]] const Results& summaries() const { return summaries_; }

 private:
  struct Waiting {
    PhotoFile file;
    std::string checksum;
    std::optional<std::string> failure;
    std::optional<Time> time;
    TimeDoubt doubt;
  };

  [[nodiscard]] Period period_for(absl::Time moment) const;
  [[nodiscard]] std::optional<Period> present_period();
  [[nodiscard]] bool is_its_own(absl::Time moment) const;
  void begin();
  /// False if its camera has had a later one.
  bool note(const PhotoInfo& photo, absl::Time moment);

  job::Runner& runner_;
  Inbox& inbox_;
  const Closer& closer_;
  absl::Duration grace_;
  std::optional<Period> period_;
  std::optional<TimeSpan> span_;
  std::set<absl::Time> moments_;  // the latest photo's, and any that lie ahead of the clock
  std::map<std::string, std::pair<Time, std::string>> latest_by_camera_;  // with the photo's name
  std::shared_ptr<OpenLot> lot_;
  std::deque<Waiting> waiting_;
  bool must_begin_anew_ = true;
  bool has_news_ = false;
  Results summaries_;
};

/// The photo's file, even if it has been moved or has given up its name. None if the record has lost its results.
std::optional<PhotoFile> present_file(const job::Record& record, const PhotoFile& file, const std::string& checksum);

}  // namespace velours::watch
