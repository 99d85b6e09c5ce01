#include "velours/job.hpp"

#include <fmt/format.h>

#include <set>

#include "core/gpu.hpp"
#include "core/host_memory.hpp"
#include "core/names.hpp"
#include "core/patience.hpp"
#include "core/text.hpp"
#include "job/lock.hpp"
#include "job/prefetch.hpp"
#include "job/record.hpp"
#include "job/status.hpp"

namespace velours {
namespace job {
namespace {

void expect_replayable(const Pipeline& pipeline) {
  for (const CheckedStep& step : pipeline.steps()) {
    if (step.type->scope != Scope::lot) continue;
    for (const Port& port : step.type->schema.inputs) {
      if (port.scope != Scope::photo || pipeline.registry().data_types().at(port.type).save) continue;
      for (const Wire& wire : step.wires.at(port.name)) {
        if (wire.source.step.empty()) continue;
        throw Error(fmt::format("{}: a job must store what its summaries read, and the type {} has no save and load",
                                step.name, port.type));
      }
    }
  }
}

/// The steps and parameters that two recipes disagree on.
Names differences(const Recipe& a, const Recipe& b) {
  std::set<std::string> keys;
  for (const auto& [one, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    for (const auto& [key, value] : *one) {
      const std::string step = key.substr(0, key.find('.'));
      if (!other->contains(key) || other->at(key) != value) keys.insert(other->contains(step) ? key : step);
    }
  }
  return {keys.begin(), keys.end()};
}

/// One run of a job, in a folder that it has locked.
class Run {
 public:
  Run(Session& session, Record& record, const JobOptions& options, std::vector<MemoryMove>& moves)
      : session_(session), folder_(*session.folder()), record_(record), options_(options), moves_(moves) {
    folder_.on_claim([this](const std::string& name) { record_.claim_file(name); });
    folder_.notes = &record_;
  }

  JobStatus run(const std::vector<PhotoFile>& photos) {
    begin(photos);
    try {
      report_progress();
      while (!get_through()) session_.start_over();
    } catch (...) {
      write_status_if_possible();
      throw;
    }
    JobStatus status = write_status();
    status.summaries = std::move(summaries_);  // with those that cannot be stored
    return status;
  }

 private:
  void begin(const std::vector<PhotoFile>& photos) {
    const Recipe recipe = recipe_of(session_.pipeline());
    if (const Recipe stored = record_.recipe(); !stored.empty() && stored != recipe) {
      throw Error(
          fmt::format("{}: {} changed since these photos were done; begin again with --restart, or choose "
                      "another folder",
                      folder_.path().string(), listed(differences(stored, recipe))));
    }
    std::set<std::string_view> seen;
    for (const PhotoFile& file : photos) {
      if (seen.insert(file.path.native()).second) listed_.push_back(look_up(file));
    }
    progress_ = {.total = listed_.size(),
                 .to_do = static_cast<std::size_t>(std::ranges::count(listed_, false, &Listed::done))};
    record_.begin_run(recipe, listed_, session_.device());
    if (options_.log)
      options_.log(LogLevel::info, fmt::format("{} of {} to do, on {}", progress_.to_do,
                                               counted(progress_.total, "photo"), session_.device()));
    write_status(JobState::running);
  }

  /// A file that was only touched or copied back is still done.
  [[nodiscard]] Listed look_up(const PhotoFile& file) const {
    const Version stored = record_.version(file);
    std::string stamp = stamp_of(file.path);
    const bool done =
        !stored.checksum.empty() && (stamp == stored.stamp || checksum_of_file(file.path) == stored.checksum);
    return {&file, std::move(stamp), done};
  }

  /// False if the host's memory ran out, and it is worth beginning again from the record with less in hand. That also
  /// mends a summary that was left with half a photo.
  bool get_through() {
    try {
      if (!work_through()) return true;
      summaries_ = session_.finish();
      record_.finish_run(summaries_, session_.take_usage(), folder_);
      return true;
    } catch (const OutOfGpuMemory&) {
      throw;
    } catch (const OutOfMemory&) {
      if (stored_ == stored_at_shortage_) throw;
    } catch (const std::bad_alloc&) {
      if (stored_ == stored_at_shortage_) throw;
    }
    stored_at_shortage_ = stored_;
    with_prefetch_.fail(stored_);
    progress_.worked = stored_;
    const MemoryMove move{MemoryMove::Kind::stop_prefetch,
                          {},
                          "memory is short on the host; going on from the record, and reading no photo ahead"};
    moves_.push_back(move);
    if (options_.memory.on_move) options_.memory.on_move(move);
    if (options_.log) options_.log(LogLevel::warning, move.message);
    return false;
  }

  /// Stored and new results reach the summaries in one order, so a resumed job writes what an undisturbed one would.
  /// False if cancelled.
  bool work_through() {
    Prefetcher prefetcher(listed_, session_);
    for (Listed& photo : listed_) {
      if (is_cancelled()) return false;
      if (photo.done) {
        session_.replay(open_photo(photo.file->path, photo.file->name), record_.results(*photo.file));
      } else {
        photo.done = work_on(*photo.file, prefetcher);
        ++progress_.worked;
        report_progress();
      }
    }
    return !is_cancelled();
  }

  /// False if the photo failed.
  bool work_on(const PhotoFile& file, Prefetcher& prefetcher) {
    const auto [photo, fetched] = prefetcher.take(with_prefetch_.allows(stored_) && !options_.memory.frugal);
    try {
      const Results results = session_.process(photo, prefetcher.upcoming());
      record_.store_moves(moves_);
      record_.store(file, fetched->version, results, session_.take_usage());
      ++stored_;
      usual_decoding_bytes_ = std::max(usual_decoding_bytes_, fetched->decoding_bytes);
      return true;
    } catch (const PhotoError& error) {
      record_.store_failure(file, error.what());
      return false;
    } catch (const OutOfGpuMemory& error) {
      throw OutOfGpuMemory(file.name + ": " + error.what());
    } catch (const OutOfMemory& error) {
      // One outsized photo, or one whose damaged header claims to be, must not hold up all that come after it.
      if (fetched->decoded || fetched->decoding_bytes <= 2 * usual_decoding_bytes_)
        throw OutOfMemory(file.name + ": " + error.what());
      record_.store_failure(file, error.what());
      return false;
    }
  }

  [[nodiscard]] bool is_cancelled() const { return options_.cancelled && options_.cancelled(); }

  void report_progress() const {
    if (options_.on_progress) options_.on_progress(progress_);
  }

  JobStatus write_status(std::optional<JobState> state = std::nullopt) {
    record_.store_moves(moves_);
    JobStatus status = record_.status();
    status.state = state.value_or(status.state);
    folder_.write(status_file_name, status_json(status));
    return status;
  }

  void write_status_if_possible() {
    try {
      write_status();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the error that stopped the job is the one to tell
    }
  }

  Session& session_;
  OutputFolder& folder_;
  Record& record_;
  const JobOptions& options_;
  std::vector<Listed> listed_;
  Progress progress_;
  Results summaries_;
  std::vector<MemoryMove>& moves_;  // not yet in the record
  std::size_t stored_ = 0;
  std::int64_t usual_decoding_bytes_ = 100'000'000;
  std::optional<std::size_t> stored_at_shortage_;
  Patience with_prefetch_;
};

}  // namespace
}  // namespace job

Job::Job(Pipeline pipeline, std::vector<PhotoFile> photos, std::filesystem::path folder, JobOptions options)
    : pipeline_(std::move(pipeline)),
      photos_(std::move(photos)),
      folder_(std::move(folder)),
      options_(std::move(options)) {
  if (photos_.empty()) throw Error("there are no photos to work on");
  if (folder_.empty()) throw Error("a job needs a folder");
  job::expect_replayable(pipeline_);
}

JobStatus Job::run() {
  // The lock outlives the session, whose unfinished files must be gone before another run starts on them.
  std::optional<job::FolderLock> lock;
  // Where it can be, the folder is locked first: a second run must not wait for the GPU that the first one fills.
  std::error_code counts_as_absent;
  if (std::filesystem::is_directory(folder_, counts_as_absent)) lock.emplace(folder_);
  std::vector<MemoryMove> moves;
  MemoryOptions memory = options_.memory;
  memory.on_move = [&](const MemoryMove& move) {
    moves.push_back(move);
    if (options_.memory.on_move) options_.memory.on_move(move);
  };
  Session session(pipeline_, {options_.device, folder_, options_.log, memory, options_.cancelled});
  if (!lock) lock.emplace(folder_);
  std::erase_if(photos_, [&](const PhotoFile& photo) { return session.folder()->is_step_output(photo.path); });
  if (photos_.empty()) throw Error(folder_.string() + ": the only photos given are this job's own output");
  if (options_.restart) job::Record::discard(*session.folder(), pipeline_.registry());
  job::Record record(session.folder()->path(), pipeline_.registry(), job::Record::Mode::write);

  const std::string remedy = fmt::format("; the finished photos are kept, so {} and run the job again",
                                         options_.memory.budget_bytes ? "allow it more memory" : "free some memory");
  try {
    return job::Run(session, record, options_, moves).run(photos_);
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(std::string(error.what()) + remedy);
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(
        fmt::format("the job needs more memory than the {} that is free{}", bytes_text(free_host_bytes()), remedy));
  }
}

}  // namespace velours
