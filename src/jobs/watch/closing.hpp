// What a watch's record keeps of the days and lots that have closed.
#pragma once

#include "base/names.hpp"
#include "jobs/history.hpp"
#include "jobs/watch/periods.hpp"

namespace velours::watch {

struct Closing {
  // In place of `contents`: the history may have other figures, and some recipients another verdict.
  static constexpr const char* being_judged = "being judged";
  static constexpr const char* being_corrected = "being corrected";

  std::string times;     ///< Its start and end. Empty if a record of format 1 closed it.
  std::string contents;  ///< A checksum of its photos, and of what people have done to them.
  std::size_t photos = 0;
  std::string verdict = {};
  Names expected_cameras = {};

  /// Without a verdict.
  static Closing of(const Period& period, const job::Reviewer& reviewer);
  /// None unless this record closed the period.
  static std::optional<Closing> recall(job::Runner& runner, const Period& period);
  void remember(job::Record& record, const Period& period) const;

  [[nodiscard]] bool is_of(const Closing& now) const { return times == now.times && contents == now.contents; }
};

/// A file that keeps a period closed in a copy of `closed/` too.
constexpr const char* closed_marker = ".closed";

std::filesystem::path folder_of(job::Runner& runner, const Period& period);
/// By this record, or by an earlier one whose folder was copied.
bool is_closed(job::Runner& runner, const Period& period);

/// A period's photos, without those that have left only to be moved or renamed.
std::vector<job::Listed> each_once(const Period& period);

/// For a period that closed before there was a history: the figures and the page that its folder has.
job::HistoryEntry with_its_files(job::HistoryEntry entry, const Session& session);

/// That of each composition, and whether a pass has a slice that fails.
std::string verdict_in(const Results& summaries);

/// The cameras of the latest period before this one that had them all, if that was within a week.
Names cameras_before(const Period& period, const job::Record& record);
void note_cameras(const Period& period, const Results& summaries, job::Record& record);

}  // namespace velours::watch
