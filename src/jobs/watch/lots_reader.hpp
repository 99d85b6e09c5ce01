#pragma once

#include "jobs/filing.hpp"
#include "jobs/watch/closing.hpp"

namespace velours::watch {

/// Follows the lots file as people and programs edit it. It withdraws the verdicts that an edit puts in doubt, and
/// knows which lots are to be judged for that.
class LotsReader {
 public:
  explicit LotsReader(job::Runner& runner);

  [[nodiscard]] bool has_changed() const;
  /// Reads the file if it has changed, and then gives true.
  bool read();
  void settle(const std::string& name) { unsettled_.erase(name); }
  /// Tells the record's readers which file was read, and which of its lots are unsettled.
  void note_taken();

  [[nodiscard]] const timing::Timetable& timetable() const { return timetable_; }
  /// False while the file has a mistake, or could not be taken in.
  [[nodiscard]] bool is_sound() const { return is_sound_; }
  /// When a lot last lost its times.
  [[nodiscard]] absl::Time changed() const { return changed_; }
  /// By name, the lots with new times, and those to close though they may have no photo.
  [[nodiscard]] const std::map<std::string, Period>& unsettled() const { return unsettled_; }

 private:
  void take_changes_since(const timing::Calendar& before);
  void look_into(const timing::Period& lot);
  void withdraw_misdated_lots();

  job::Runner& runner_;
  job::Filing filing_;
  job::History history_;
  timing::Timetable timetable_;
  std::optional<std::string> stamp_;  // of the file as it was last tried
  bool is_sound_ = true;
  absl::Time first_started_;  // of any watch in this folder
  absl::Time changed_;
  std::map<std::string, Period> unsettled_;
};

}  // namespace velours::watch
