#pragma once

#include "base/json.hpp"
#include "jobs/record.hpp"
#include "velours/report.hpp"

namespace velours::job {

/// A day, lot or shift with its figures, or a batch or one of its slices.
struct HistoryEntry {
  std::string owner;  ///< The watch's day or lot that it is, or is a part of. Empty for a batch's.
  std::string kind;
  std::string name;
  PeriodFacts facts = {};
  std::string day = {};                 ///< On which it starts, by the plant's clocks.
  std::optional<TimeSpan> photos = {};  ///< From the first to the last.
  Json figures = {};
  std::string folder = {};  ///< With its summaries' files, from the job's folder.
  std::string report = {};  ///< Its page's name there. Empty without one.
  bool is_pending = false;  ///< It is about to be judged again.
  std::int64_t number = 0;

  [[nodiscard]] Json json() const;
};

/// Of all the compositions among a lot's summaries, with the slices that fail. Null without any.
Json figures_in(const Results& summaries);
/// The file of the first page among them. Empty without any.
std::string report_in(const Results& summaries);

/// The record's table of those entries. It outlasts a watch's restart and its pruning.
class History {
 public:
  static constexpr const char* batch_name = "all photos";

  explicit History(Record& record) : database_(record.database()) {}

  /// Keeps a watch's day or lot, and the shifts of a day. An entry that is there keeps its number, and its report
  /// unless a new one is named.
  void keep(HistoryEntry period, const Results& summaries);
  void keep(const HistoryEntry& entry);
  /// A batch as a whole, and each of its slices.
  void keep_batch(const Results& summaries);
  void set_pending(const std::string& period, bool is_pending);
  /// For a time that has a new lot, photo or correction. The lots there are pending until they are judged again.
  void withdraw_lots_in(TimeSpan span);
  /// The same for a watch's days and shifts.
  void withdraw_days_in(TimeSpan span);
  void set_id_and_fields(const std::string& period, const PeriodFacts& facts);

  [[nodiscard]] std::optional<HistoryEntry> entry(std::int64_t number) const;
  /// By its name, or else the latest lot with this id.
  [[nodiscard]] std::optional<HistoryEntry> find(const std::string& name) const;
  [[nodiscard]] std::optional<HistoryEntry> period(const std::string& name) const;
  [[nodiscard]] std::optional<HistoryEntry> batch() const;
  [[nodiscard]] std::optional<HistoryEntry> latest_period() const;
  /// The newest first, without their figures.
  void each(const std::function<void(const HistoryEntry&)>& visit) const;

 private:
  [[nodiscard]] std::optional<HistoryEntry> select(std::string_view condition, const auto&... arguments) const;
  void keep_slices(const HistoryEntry& whole, const std::vector<const TimeSlices*>& all);

  Database& database_;
};

}  // namespace velours::job
