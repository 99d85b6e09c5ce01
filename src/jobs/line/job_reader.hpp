#pragma once

#include "jobs/history.hpp"

namespace velours::job {

/// A job's record, read for the plant's screens and programs.
class JobReader {
 public:
  explicit JobReader(const std::filesystem::path& folder);

  /// A watch's note. Null for a batch.
  [[nodiscard]] const Json& live() const { return live_; }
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

  Json live_;
};

}  // namespace velours::job
