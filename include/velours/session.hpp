#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "velours/photo.hpp"
#include "velours/pipeline.hpp"

namespace velours {

class OpenLot;

enum class LogLevel { debug, info, warning };

/// Called on the thread that uses the session or runs the job.
using Logger = std::function<void(LogLevel, const std::string&)>;

struct SessionOptions {
  std::string device = "auto";  ///< `auto`, `cpu`, `cuda` or `cuda:N`. `auto` takes the first GPU if it can be used.
  /// Where summaries write their files. Without one, nothing is written.
  std::filesystem::path folder = {};
  /// Hears of each photo: as `debug` if it is done, and as `warning` if it failed or a step has a warning.
  Logger log = {};
  MemoryOptions memory = {};
  /// Asked while the session waits for a GPU, which it then stops doing.
  std::function<bool()> cancelled = {};
  /// The results are for summaries that run elsewhere, so they get a value of every type that has `from_photo`.
  bool feeds_other_sessions = false;
  /// What `velours evaluate` wrote for these very steps. A composition that names no `accuracy` takes it.
  std::filesystem::path evaluation_file = {};
  /// Where a job keeps the lots that requests opened and closed, for a pipeline with `lots_by_request`.
  std::filesystem::path requested_lots_file = {};
};

/// For a lot that is not an ordinary one. What a Lot has too is passed on to the summaries.
struct LotOptions {
  OutputFolder* folder = nullptr;  ///< In place of the session's. It must outlive the lot.
  /// A period is a part of a larger lot, so summaries that give nothing but files, such as crops, are left out.
  std::string period = {};
  bool is_open = false;
  std::string earlier_verdict = {};
  std::vector<std::string> expected_cameras = {};
  bool writes_files = true;  ///< If not, the lot is as in a session without a folder.
  std::string open_period = {};
  PeriodFacts facts = {};
  /// The names of the only summaries to run. With an empty list, no step in sequence runs either.
  std::optional<std::vector<std::string>> summaries = {};
};

/// How the latest photo was fitted into the session's device.
struct MemoryReport {
  struct Step {
    MemoryNeed need;
    std::int64_t gpu_bytes = 0;  ///< What LibTorch had taken from the GPU by the step's end.
  };

  std::int64_t budget_bytes = 0;  ///< The one given, or what is held and what is free.
  /// In a frugal session: the most that was held and needed before any step.
  std::int64_t greatest_demand_bytes = 0;
  std::map<std::string, Step> steps = {};
};

struct StepUsage {
  double seconds = 0;
  /// The most resident memory that the whole process was seen to hold during the step.
  std::int64_t peak_memory_bytes = 0;
};

using Usage = std::map<std::string, StepUsage>;  ///< By step.

/// A pipeline at work. One thread at a time may use a session.
class VELOURS_API Session {
 public:
  /// On a GPU, it copies each model there and runs it once.
  explicit Session(Pipeline pipeline, const SessionOptions& options = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  /// Runs the per-photo steps and those in sequence, adds their outputs to the summaries, and returns them. A photo
  /// without a name is called "frame N". The session goes on after any exception:
  /// - If the photo is unreadable or a per-photo step fails (PhotoError, OutOfMemory), the lot counts it as failed.
  ///   So it does if the GPU fails (GpuError). OutOfMemory comes only once nothing more can be done about it.
  /// - If a summary or a step in sequence fails (Error, OutOfMemory), the others count the photo, and `finish` leaves
  ///   out that step and those that read it.
  ///
  /// `upcoming` are the photos of the next calls, in order. A detector may then work on those of one size together, and
  /// a GPU takes in the next ones meanwhile; 7 are enough. Their pixels must stay as they are until their own calls.
  Results process(const Photo& photo, std::span<const Photo> upcoming = {});

  /// Adds what `process` once returned to the summaries. Only the steps in sequence run again.
  void replay(const Photo& photo, const Results& results);

  /// The same for a finished photo that has left the lot's folders. It does not count, but it can keep the lot from
  /// passing. Such photos come after all the others.
  void replay_departed(const Photo& photo, const Results& results);

  /// Counts a photo that never got as far as `process`.
  void add_failure(FailedPhoto photo);

  /// Ends the lot and returns the summaries' outputs. The next photo begins a new lot. A mail that could not be
  /// sent is in the results' `undelivered`.
  Results finish();

  /// The same for a lot that `is_open`, which then goes on taking photos. That needs summaries whose schemas all have
  /// `finishes_repeatedly`. With any other the lot ends.
  Results finish_so_far();

  /// Sets the present lot aside, and takes up one that this session set aside earlier, or none. The lots must not
  /// outlive the session.
  void swap_lot(std::shared_ptr<OpenLot>& other);

  /// Hands an alert to the summaries that reach people, such as a mail. False if one could not deliver it.
  bool alert(const Alert& alert, OutputFolder& folder);

  /// Forgets the lot, and begins another.
  void begin_lot(const LotOptions& options = {});

  /// Forgets the lot, and unloads the models in the host's memory, if there are several, until they are needed.
  void start_over();

  [[nodiscard]] const Pipeline& pipeline() const;
  /// `cpu` or `cuda:N`. Under `auto` it changes while the GPU is full.
  [[nodiscard]] const std::string& device() const;
  /// Null without a folder.
  [[nodiscard]] OutputFolder* folder() const;
  /// What the steps took since the last call.
  Usage take_usage();
  [[nodiscard]] MemoryReport memory_report() const;
  /// The options' budget, unless that is a GPU's.
  [[nodiscard]] std::optional<std::int64_t> host_budget_bytes() const;
  /// What the host may take for photos that it reads ahead, and still leave the steps their room.
  [[nodiscard]] std::int64_t spare_host_bytes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace velours
