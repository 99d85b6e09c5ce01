#pragma once

#include "jobs/history.hpp"

namespace velours::job {

/// As a watch's notes keep it.
inline Time time_in(const Json& milliseconds) {
  return Time(std::chrono::milliseconds(milliseconds.get<std::int64_t>()));
}

/// A job's record, read for the plant's screens and programs.
class JobReader {
 public:
  explicit JobReader(const std::filesystem::path& folder);

  /// Within `read`, the record and `live` are of one moment.
  void in_snapshot(const std::function<void()>& read);

  /// A watch's note. Null for a batch.
  [[nodiscard]] const Json& live() const;
  /// An entry of the history, or the `present_lot`: a watch's headline is its entry once it has closed. Throws Error if
  /// there is none of that number.
  [[nodiscard]] HistoryEntry entry(std::int64_t number);
  /// Whether people's work has yet to reach the figures.
  [[nodiscard]] bool lacks_review() const;

  const std::filesystem::path folder;
  Record record;
  History history;

 private:
  [[nodiscard]] HistoryEntry whole_batch();
  [[nodiscard]] HistoryEntry open_lot() const;

  mutable std::optional<Json> live_;  // once it is asked for
};

}  // namespace velours::job
