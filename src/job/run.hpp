#pragma once

#include "job/lock.hpp"
#include "job/metrics.hpp"
#include "job/photo_work.hpp"

namespace velours::job {

/// Throws Error if a summary reads what a record cannot hold.
void expect_replayable(const Pipeline& pipeline);

/// A session at work in a job's folder, which it locks. A batch, a watch and a merge each drive one.
class Run {
 public:
  Run(const Pipeline& pipeline, const std::filesystem::path& folder, JobOptions given);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// Comes before all that follows. Throws Error if the record is of other per-photo steps.
  void open_record();

  [[nodiscard]] Listed look_up(const PhotoFile& file) const;
  /// These photos, and no others, are the job's from here on.
  void begin(std::span<const Listed> photos);
  void store(std::span<const Outcome> outcomes, const Usage& usage);
  /// Gives the summaries a photo that is done or has failed.
  void replay(const Listed& photo);
  /// Ends the session's lot, which is the whole job's.
  Results finish();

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
  [[nodiscard]] const PhotoReader& reader() const { return reader_; }

  const JobOptions options;
  const Recipe recipe;

 private:
  // The lock outlives the session, whose unfinished files must be gone before another run starts on them.
  std::optional<FolderLock> lock_;
  std::vector<MemoryMove> moves_;  // not yet in the record
  std::optional<Metrics> metrics_;
  std::optional<Session> session_;
  std::optional<Record> record_;
  PhotoReader reader_;
};

}  // namespace velours::job
