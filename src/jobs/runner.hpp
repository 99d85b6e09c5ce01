#pragma once

#include "jobs/lock.hpp"
#include "jobs/metrics.hpp"
#include "jobs/photo_work.hpp"
#include "jobs/reviewer.hpp"
#include "quality/time/timetable.hpp"

namespace velours::job {

/// Throws Error if a summary or a step in sequence reads what a record cannot hold.
void expect_replayable(const Pipeline& pipeline);

/// A session at work in a job's folder, which it locks. A batch, a watch and a merge each drive one.
class Runner {
 public:
  struct Dated {
    const Listed* photo = nullptr;
    std::optional<Time> time;
    TimeDoubt doubt = TimeDoubt::none;
  };

  Runner(const Pipeline& pipeline, const std::filesystem::path& folder, JobOptions given);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  /// Comes before all that follows. Throws Error if the record is of other per-photo steps.
  void open_record();
  /// Takes in people's work since the last call, moved crops included. False if there was none.
  bool read_review();
  /// A quick look, which moved crops escape.
  [[nodiscard]] bool has_new_review() const;
  /// Notes that the figures now have the people's work that was read.
  void note_review_taken();
  /// Whether people have had a part in the results. Only photos that are replayed show it.
  [[nodiscard]] const Reviewer& reviewer() const { return reviewer_; }

  [[nodiscard]] Listed look_up(const PhotoFile& file) const;
  /// If the record has the file's contents under a path that `has_left`, it now has them under the file's. That path is
  /// returned.
  std::optional<std::string> follow_move(const PhotoFile& file,
                                         const std::function<bool(const std::string&)>& has_left);
  /// These photos, and no others, are the job's from here on.
  void begin(std::span<const Listed> photos);
  /// Returns the earlier photos whose names these have taken.
  std::vector<PhotoFile> store(std::span<const StoredResult> stored_results, const Usage& usage);
  /// Gives the summaries a photo that is done or has failed.
  void replay(const Listed& photo);
  void replay(const Dated& dated);
  /// From photos in the order of their names.
  [[nodiscard]] std::vector<Dated> in_time_order(std::span<const Listed> photos) const;
  /// Whether `photos`, as far as they are done, would reach the summaries as they stand.
  [[nodiscard]] bool is_in_time_order(std::span<const Listed> photos) const;
  /// Gives the summaries photos that are done or have failed, by their times. They come in the order of their names.
  void replay_in_time_order(std::span<const Listed> photos);
  /// The same in a new lot, and quietly.
  void redo_lot_in_time_order(std::span<const Listed> photos);
  void replay_departed(const PhotoFile& file);
  /// What the summaries will be told of a photo, leaving aside the hour that the clocks show twice.
  [[nodiscard]] PhotoInfo locate(const PhotoFile& file, const Record::Entry& entry) const;
  /// Ends the session's lot, which is the whole job's, and sends what it has to say.
  Results finish();
  /// The session's lot is a watch's open one. Its summaries become the job's.
  Results finish_so_far();
  /// Runs `work` with `lot` as the session's, and leaves in `lot` what has become of it.
  void in_lot(std::shared_ptr<OpenLot>& lot, const std::function<void()>& work);
  /// Runs `work` without the session's log, which would only repeat itself.
  void quietly(const std::function<void()>& work);

  /// As Session::alert, with drafts in the folder `alerts`.
  bool alert(const Alert& alert);

  /// Counts it, tells the host, and keeps it for the record.
  void note(const MemoryMove& move);
  /// The same with a line in the log, for a move that no session has logged.
  void note_and_log(const MemoryMove& move);
  JobStatus write_status(std::optional<JobState> state = std::nullopt);
  /// For when an error ends the run.
  void write_status_if_possible();

  void log(LogLevel level, const std::string& message) const;
  [[nodiscard]] bool is_cancelled() const { return options.cancelled && options.cancelled(); }

  [[nodiscard]] Session& session() { return *session_; }
  [[nodiscard]] Record& record() { return *record_; }
  [[nodiscard]] Metrics& metrics() { return *metrics_; }
  [[nodiscard]] const timing::Timetable& timetable() const { return timetable_; }
  [[nodiscard]] const PhotoReader& reader() const { return reader_; }

  const JobOptions options;
  const Recipe recipe;
  /// In a watch, a photo without a time goes by its file's date.
  bool is_watch = false;

 private:
  [[nodiscard]] bool is_another_photo(const PhotoFile& file, const StoredResult& result) const;
  void keep_summaries(Results& summaries);

  timing::Timetable timetable_;
  bool is_quiet_ = false;
  // The lock outlives the session, whose unfinished files must be gone before another run starts on them.
  std::optional<FolderLock> lock_;
  std::vector<MemoryMove> moves_;  // not yet in the record
  std::optional<Metrics> metrics_;
  std::optional<Session> session_;
  std::optional<Record> record_;
  PhotoReader reader_;
  Reviewer reviewer_;
  std::optional<std::string> review_stamp_;
  std::string review_revision_;
  std::vector<std::string> crop_warnings_;
};

}  // namespace velours::job
