#include "velours/job.hpp"

#include <fmt/format.h>

#include <set>

#include "core/names.hpp"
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
  Run(Session& session, Record& record, const JobOptions& options)
      : session_(session), folder_(*session.folder()), record_(record), options_(options) {
    folder_.on_claim([this](const std::string& name) { record_.claim_file(name); });
  }

  JobStatus run(const std::vector<PhotoFile>& photos) {
    begin(photos);
    Results summaries;
    try {
      if (work_through()) {
        summaries = session_.finish();
        record_.finish_run(summaries, session_.take_usage(), folder_);
      }
    } catch (...) {
      write_status_if_possible();
      throw;
    }
    JobStatus status = record_.status();
    status.summaries = std::move(summaries);  // with those that cannot be stored
    folder_.write(status_file_name, status_json(status));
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

    JobStatus status = record_.status();
    status.state = JobState::running;
    folder_.write(status_file_name, status_json(status));
  }

  /// A file that was only touched or copied back is still done.
  [[nodiscard]] Listed look_up(const PhotoFile& file) const {
    const Version stored = record_.version(file);
    std::string stamp = stamp_of(file.path);
    const bool done =
        !stored.checksum.empty() && (stamp == stored.stamp || checksum_of_file(file.path) == stored.checksum);
    return {&file, std::move(stamp), done};
  }

  /// Stored and new results reach the summaries in one order, so a resumed job writes what an undisturbed one would.
  /// False if cancelled.
  bool work_through() {
    report_progress();
    Prefetcher prefetcher(listed_);
    for (const auto& [file, stamp, done] : listed_) {
      if (is_cancelled()) return false;
      if (done) {
        session_.replay(open_photo(file->path, file->name), record_.results(*file));
      } else {
        work_on(*file, prefetcher);
        ++progress_.worked;
        report_progress();
      }
    }
    return !is_cancelled();
  }

  void work_on(const PhotoFile& file, Prefetcher& prefetcher) {
    // A GPU works on one batch and takes in the next, while a third is decoded.
    const auto [photo, version] = prefetcher.take(session_.device() == "cpu" ? 1 : 11);
    try {
      const Results results = session_.process(photo, prefetcher.upcoming());
      record_.store(file, *version, results, session_.take_usage());
    } catch (const PhotoError& error) {
      record_.store_failure(file, error.what());
    }
  }

  [[nodiscard]] bool is_cancelled() const { return options_.cancelled && options_.cancelled(); }

  void report_progress() const {
    if (options_.on_progress) options_.on_progress(progress_);
  }

  void write_status_if_possible() {
    try {
      folder_.write(status_file_name, status_json(record_.status()));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the error that stopped the job is the one to tell
    }
  }

  Session& session_;
  OutputFolder& folder_;
  Record& record_;
  const JobOptions& options_;
  std::vector<Listed> listed_;
  Progress progress_;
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
  Session session(pipeline_, {options_.device, folder_, options_.log});
  lock.emplace(folder_);
  std::erase_if(photos_, [&](const PhotoFile& photo) { return session.folder()->is_step_output(photo.path); });
  if (photos_.empty()) throw Error(folder_.string() + ": the only photos given are this job's own output");
  if (options_.restart) job::Record::discard(*session.folder(), pipeline_.registry());
  job::Record record(session.folder()->path(), pipeline_.registry(), job::Record::Mode::write);

  constexpr const char* remedy = "; the finished photos are kept, so free some memory and run the job again";
  try {
    return job::Run(session, record, options_).run(photos_);
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(std::string(error.what()) + remedy);
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(std::string("there is not enough memory") + remedy);
  }
}

}  // namespace velours
