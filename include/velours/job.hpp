#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "velours/find_photos.hpp"
#include "velours/session.hpp"

namespace velours {

struct Progress {
  std::size_t total = 0;   ///< The job's photos.
  std::size_t to_do = 0;   ///< Those that were new, changed or failed when this run began.
  std::size_t worked = 0;  ///< Those of them that are now done or failed.
};

/// The photos that a job still lacks, for a scheduler to have done by Workers. An order asks a worker to process some
/// photos, and its answer holds their results. Both are opaque bytes.
class VELOURS_API Dispatch {
 public:
  virtual ~Dispatch() = default;
  /// An order for so many more photos, or those that are left. Empty after the last. It may hold URLs' credentials.
  virtual std::string next_order(std::size_t photos) = 0;
  /// Stores a worker's answer. They may come in any order, and more than once. Throws Error if the worker's per-photo
  /// steps or models are not the job's.
  virtual void deliver(std::string_view answer) = 0;
};

struct JobOptions {
  std::string device = "auto";
  /// Forget the folder's record, and delete the files that it lists.
  bool restart = false;
  /// Called on the thread that runs the job: before the first photo, and after each that it works on.
  std::function<void(const Progress&)> on_progress = {};
  /// Asked before each photo, and after the last. A cancelled job keeps its finished photos, and writes no summaries.
  std::function<bool()> cancelled = {};
  /// Hears what a session's does, and as `info` how much there is to do.
  Logger log = {};
  MemoryOptions memory = {};
  /// Where to keep counters, in Prometheus' text format.
  std::filesystem::path metrics_file = {};
  /// Has the photos done elsewhere. It is called once, and returns when it has delivered all or the job is cancelled.
  std::function<void(Dispatch&)> scheduler = {};
};

enum class JobState { running, stopped, finished };

VELOURS_API std::string_view to_string(JobState state);

struct PhotoWarning {
  std::string name;  ///< Empty for a summary's.
  std::string message;
};

/// What a job's record says of its latest run.
struct JobStatus {
  JobState state = JobState::stopped;
  std::string device;
  std::size_t total = 0;
  Lot lot;
  std::vector<PhotoWarning> warnings;
  std::size_t unlisted = 0;              ///< Photos that earlier runs did and this one was not given, under any name.
  Usage usage;                           ///< Over all runs.
  std::vector<MemoryMove> memory_moves;  ///< Over all runs: the latest 1,000.
  Results summaries;                     ///< Empty until the job is finished.
  std::vector<std::string> files;        ///< What the steps wrote straight into the folder.
};

/// A session, a list of photos and a folder.
class VELOURS_API Job {
 public:
  Job(Pipeline pipeline, std::vector<PhotoFile> photos, std::filesystem::path folder, JobOptions options = {});

  /// Works on the photos that the folder's record lacks, then summarises them all. A photo that fails is listed in the
  /// status. Throws Error if the job cannot run or go on; what was finished by then is kept. A mail that could
  /// not be sent is in the summaries' `undelivered`, and the next run sends it.
  JobStatus run();

 private:
  Pipeline pipeline_;
  std::vector<PhotoFile> photos_;
  std::filesystem::path folder_;
  JobOptions options_;
};

struct WatchOptions {
  double refresh_seconds = 60;  ///< From one summary to the next.
  /// How long a day or lot waits for late photos, and a file that is cut short for its rest.
  double grace_seconds = 600;
  double every_seconds = 1;  ///< From one frame of a stream to the next.
  /// After so many days the record forgets each photo whose day or lot has closed and whose file is gone.
  std::optional<double> keep_days = {};
  /// After so many days a stream's frames are deleted, unless their day or lot is open or people have worked on them.
  double keep_frames_days = 2;
};

/// A job that takes photos as they land in `photo_folders`, until it is cancelled. A camera's rtsp:// address may stand
/// for a folder. docs/watching.md has the rules.
VELOURS_API JobStatus watch_folders(const Pipeline& pipeline, std::span<const std::filesystem::path> photo_folders,
                                    const std::filesystem::path& folder, const JobOptions& options,
                                    const WatchOptions& watch = {});

/// Joins the photos of several jobs in `folder`, and summarises them. No photo is worked on, and none counts twice.
/// Throws Error if a job was made by other per-photo steps or models than the pipeline's.
VELOURS_API JobStatus merge_jobs(const Pipeline& pipeline, std::span<const std::filesystem::path> jobs,
                                 const std::filesystem::path& folder, JobOptions options = {});

/// Reads a job's folder, even while the job runs. Summaries of types that `registry` lacks are left out.
VELOURS_API JobStatus read_job_status(const std::filesystem::path& folder, const Registry& registry);

}  // namespace velours
