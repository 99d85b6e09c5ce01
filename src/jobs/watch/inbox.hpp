#pragma once

#include <absl/time/time.h>

#include "jobs/runner.hpp"

namespace velours::watch {

/// A photo in a watched folder.
struct Arrival {
  enum class State {
    landing,     ///< It may still be being written.
    ready,       ///< It has stood still from one scan to the next.
    unreadable,  ///< And it waits for its rest.
    settled,     ///< Done, or failed.
  };

  PhotoFile file;
  std::string stamp = {};
  State state = State::landing;
  /// It was done or failed once. That stands for its day or lot while the file is being written again.
  bool has_result = false;
  std::optional<std::string> failure = {};
  job::Record::Entry entry = {};  ///< As the record has it, or of a failure, what could be read.
  absl::Time landed = {};         ///< When it was first seen as it is now or on its way there.
  absl::Time changed = {};        ///< When its stamp was first seen.
  // Of its contents, which the same upload again leaves as they are.
  absl::Time came = {};
  absl::Time file_date = {};
  bool is_present = true;
  bool is_new = false;        ///< It was done since the periods were last looked at.
  bool is_listed = false;     ///< The record has it as waiting.
  bool is_frame = false;      ///< The watch itself took it from a stream.
  job::Placing placing = {};  ///< As the periods last had it.
  int shortages = 0;          ///< How often it has run out of memory where others did not.
  std::size_t others_done_by_shortage = 0;

  /// Notes that its contents are news.
  void take_as_news();
  void settle(std::optional<std::string> reason, job::Record::Entry known);
  /// Their checksum. Empty if it failed in its turn.
  [[nodiscard]] std::string contents() const { return failure && !entry.is_discarded ? "" : entry.version.checksum; }
  [[nodiscard]] job::Listed as_settled() const { return {&file, stamp, !failure, failure}; }
  [[nodiscard]] job::Listed listed() const {
    return state == State::settled ? as_settled() : job::Listed{&file, stamp};
  }
};

/// The watched folders, and the frames of streams. The folders are polled, as network shares give no notice of new
/// files.
class Inbox {
 public:
  struct Changes {
    std::vector<Arrival*> known;   ///< Photos that have come, and that the record had done already.
    bool alters_the_past = false;  ///< Some of those had other names, or had failed.
  };

  /// Throws Error unless all are folders.
  Inbox(std::vector<std::filesystem::path> folders, absl::Duration grace);

  /// Takes in photos that were settled and have left since, for their day or lot. False if it had them all.
  bool recall(std::span<const PhotoFile> departed, const job::Record& record);
  /// Throws Error if a folder cannot be listed.
  Changes scan(job::Runner& runner);
  /// Before the first scan: the frames that earlier runs left in this canonical folder, which scans then pass over.
  void find_frames(const std::filesystem::path& folder);
  void add_frame(PhotoFile file);
  /// Deletes the files of the frames that are filed without a review, and were taken before `end`.
  void delete_frames(Time end, job::Record& record);
  /// Null if it has none at that path.
  [[nodiscard]] Arrival* find(const PhotoFile& file);
  /// Forgets the photos that have left and are filed.
  void forget_filed();

  [[nodiscard]] const std::vector<Arrival*>& present() const { return present_; }
  /// Those, and the ones that were settled and have left, in the order of their names.
  [[nodiscard]] std::vector<Arrival*> all();
  /// Those to try now, the oldest first, and those that ran out of memory last.
  [[nodiscard]] std::vector<Arrival*> due() const;
  [[nodiscard]] bool was_there_at_the_start(const Arrival& photo) const { return photo.landed <= first_scanned_; }
  /// Whether a photo that cannot be read may yet be completed.
  [[nodiscard]] bool may_wait(const Arrival& photo) const { return scanned_ - photo.changed < grace_; }
  /// Whether it is still to be settled. A file that never stands still is not waited for.
  [[nodiscard]] bool is_awaited(const Arrival& photo) const;
  /// Nothing that landed before this moment is awaited.
  [[nodiscard]] absl::Time horizon() const { return std::min(scanned_, oldest_waiting()); }
  /// When the first of those landed that are not settled. It is infinitely late without any.
  [[nodiscard]] absl::Time oldest_waiting() const;

 private:
  void see(Arrival& photo, bool is_new, absl::Time now, job::Runner& runner, Changes& changes);
  void see_off(Arrival& photo, job::Runner& runner);

  std::vector<std::filesystem::path> folders_;
  absl::Duration grace_;
  std::map<std::string, Arrival> arrivals_;  // by path
  std::vector<Arrival*> present_;
  std::string frames_folder_;  // with a slash at its end
  std::vector<PhotoFile> unseen_frames_;
  absl::Time scanned_;
  absl::Time first_scanned_ = absl::InfiniteFuture();
};

}  // namespace velours::watch
