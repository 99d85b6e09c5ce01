#include <absl/time/clock.h>
#include <fmt/format.h>

#include <set>

#include "base/files.hpp"
#include "base/frame.hpp"
#include "base/text.hpp"
#include "jobs/watch/camera_monitor.hpp"
#include "jobs/watch/closer.hpp"

namespace velours {
namespace watch {
namespace {

using State = Arrival::State;

/// Each refresh meets the same failures again. Only the new ones are logged.
class DeduplicatingLog {
 public:
  explicit DeduplicatingLog(Logger log) : log_(std::move(log)) {}

  void write(LogLevel level, const std::string& message) {
    const bool is_new =
        level != LogLevel::warning || (warnings_.insert(message).second && !earlier_warnings_.contains(message));
    if (is_new && log_) log_(level, message);
  }

  void begin_round() { earlier_warnings_ = std::exchange(warnings_, {}); }

 private:
  Logger log_;
  std::set<std::string> warnings_;
  std::set<std::string> earlier_warnings_;
};

/// A task that grows with the folder. It is put off so that it takes a fifth of the time at most.
class PeriodicTask {
 public:
  explicit PeriodicTask(absl::Duration interval) : interval_(interval) {}

  [[nodiscard]] bool is_due() const { return Clock::now() >= due_; }

  void run(const std::function<void()>& work) {
    const Clock::time_point start = Clock::now();
    due_ = start + absl::ToChronoMilliseconds(interval_);  // should it fail
    work();
    due_ = std::max(due_, start + 5 * (Clock::now() - start));
  }

 private:
  using Clock = std::chrono::steady_clock;

  absl::Duration interval_;
  Clock::time_point due_;
};

bool may_be_readable(const Photo& photo) {
  try {
    return is_readable(photo);
  } catch (const OutOfMemory&) {
    return true;  // the session knows how to make room
  }
}

class Watch {
 public:
  Watch(job::Runner& runner, Inbox& inbox, DeduplicatingLog& log, const WatchOptions& options)
      : runner_(runner),
        inbox_(inbox),
        log_(log),
        work_(runner.session()),
        closer_(runner, absl::Seconds(options.grace_seconds)),
        cameras_(runner, absl::Seconds(options.grace_seconds)),
        scanning_(absl::Seconds(1)),
        refreshing_(absl::Seconds(options.refresh_seconds)) {}

  JobStatus run() {
    inbox_.scan(runner_);
    runner_.begin(listed(inbox_.present()));
    inbox_.recall_departed(runner_.record());
    for (const Arrival* photo : inbox_.all()) cameras_.hear(*photo);
    runner_.log(LogLevel::info, fmt::format("watching, on {}; {} so far", runner_.session().device(),
                                            counted(inbox_.present().size(), "photo")));
    try {
      while (!runner_.is_cancelled()) take_turn();
      if (is_stale_) summarise();
    } catch (...) {
      runner_.write_status_if_possible();
      throw;
    }
    JobStatus status = runner_.write_status();
    status.summaries = std::move(summaries_);
    return status;
  }

 private:
  static std::vector<job::Listed> listed(const std::vector<Arrival*>& photos) {
    std::vector<job::Listed> all(photos.size());
    std::ranges::transform(photos, all.begin(), &Arrival::listed);
    return all;
  }

  void take_turn() {
    if (scanning_.is_due()) despite_shortage([&] { scanning_.run([&] { scan(); }); });
    if (may_have_work_) despite_shortage([&] { work(); });
    if (refreshing_.is_due()) despite_shortage([&] { refreshing_.run([&] { refresh(); }); });
    runner_.metrics().write_if_due();
    if (!may_have_work_) absl::SleepFor(absl::Milliseconds(50));
  }

  void despite_shortage(const std::function<void()>& task) {
    try {
      task();
    } catch (const OutOfMemory& error) {
      outwait_shortage(error.what());
    } catch (const std::bad_alloc&) {
      outwait_shortage("there is not enough memory");
    }
  }

  /// A batch would end here. The photos are safe where they are, and memory may come back.
  void outwait_shortage(const std::string& reason) {
    runner_.session().start_over();
    reads_ahead_ = false;
    runner_.note_and_log({MemoryMove::Kind::stop_prefetch, {}, reason + "; trying again in 5 s"});
    const absl::Time until = absl::Now() + absl::Seconds(5);
    while (absl::Now() < until && !runner_.is_cancelled()) absl::SleepFor(absl::Milliseconds(50));
    runner_.metrics().write();
  }

  void scan() {
    try {
      is_stale_ |= inbox_.scan(runner_);
      may_have_work_ = true;
      is_cut_off_ = false;
    } catch (const Error& error) {
      is_cut_off_ = true;
      runner_.log(LogLevel::warning, fmt::format("{}; trying again", error.what()));
    }
    measure_lag();
  }

  void measure_lag() {
    job::Metrics& metrics = runner_.metrics();
    metrics.waiting =
        std::ranges::count_if(inbox_.present(), [](const Arrival* photo) { return photo->state != State::settled; });
    metrics.lag_seconds = absl::ToDoubleSeconds(absl::Now() - inbox_.horizon());
  }

  void work() {
    const std::vector<Arrival*> due = inbox_.due();
    may_have_work_ = !due.empty();
    if (due.empty()) return;
    // So that a backlog gets its share of the time, however often the tasks are due.
    const absl::Time earliest_break = absl::Now() + absl::Seconds(1);
    const std::vector<job::Listed> photos = listed(due);
    job::Prefetcher prefetcher(photos, runner_.session(), runner_.reader());
    runner_.record().enlist(photos);
    for (Arrival* photo : due) {
      const job::Prefetcher::Fetch fetch = prefetcher.take(reads_ahead_ && !runner_.options.memory.frugal);
      if (!may_be_readable(fetch.photo)) {
        const bool has_changed = stamp_of(photo->file.path) != photo->stamp;
        photo->state = has_changed ? State::landing : State::unreadable;
        if (has_changed || inbox_.may_wait(*photo)) continue;
      }
      store(*photo, attempt(*photo, fetch, prefetcher.upcoming()));
      if (runner_.is_cancelled() || (refreshing_.is_due() && absl::Now() > earliest_break)) break;
    }
    reads_ahead_ = true;
    measure_lag();
  }

  void store(Arrival& photo, job::StoredResult result) {
    runner_.metrics().lag_seconds = absl::ToDoubleSeconds(absl::Now() - photo.landed);
    const job::Record::Entry earlier = runner_.record().entry(photo.file);
    Arrival settled = photo;
    settled.settle(result.failure, {.version = result.version, .capture = result.capture});
    settled.take_as_news();
    // After a restart, a photo is done again without being news.
    settled.is_new = result.failure || earlier.version.checksum != result.version.checksum;
    settled.entry.arrival = result.arrival =
        settled.is_new ? cameras_.mend_time(settled, inbox_.was_there_at_the_start(photo)) : earlier.arrival;
    for (const PhotoFile& replaced : runner_.store({&result, 1}, runner_.session().take_usage()))
      inbox_.recall(replaced, runner_.record());
    if (!result.failure) settled.settle({}, runner_.record().entry(photo.file));
    photo = std::move(settled);
    cameras_.hear(photo);
    is_stale_ = true;
  }

  /// A photo fails for memory only if that is short for it again and again, while others are done.
  job::StoredResult attempt(Arrival& photo, const job::Prefetcher::Fetch& fetch, std::span<const Photo> upcoming) {
    try {
      return work_.run(fetch, upcoming);
    } catch (const OutOfMemory& error) {
      constexpr int most_shortages = 3;
      const std::size_t done = runner_.metrics().done;
      if (std::exchange(photo.others_done_by_shortage, done) != done || photo.shortages == 0) ++photo.shortages;
      if (photo.shortages < most_shortages) throw;
      job::StoredResult result;
      result.path = photo.file.path;
      result.failure = error.what();
      return result;
    }
  }

  void refresh() {
    if (runner_.read_review()) {
      is_stale_ = true;
      closer_.review_again();
    }
    is_stale_ |= closer_.close_what_is_due(inbox_);
    if (is_stale_) summarise();
    // A folder that cannot be listed brings no photos either.
    cameras_.tell_of_silence(is_cut_off_ ? std::min(absl::Now(), inbox_.oldest_waiting()) : inbox_.horizon());
    runner_.write_status(JobState::running);
  }

  /// Photos come in any order, so the summaries are made anew, in that of a batch.
  void summarise() {
    log_.begin_round();
    std::vector<job::Listed> photos = listed(inbox_.present());
    runner_.begin(photos);
    runner_.session().begin_lot({.is_open = true});
    std::erase_if(photos, std::mem_fn(&job::Listed::is_to_do));
    runner_.replay_in_time_order(photos);
    add_departed();
    summaries_ = runner_.finish();
    is_stale_ = false;
  }

  void add_departed() {
    const std::vector<Arrival*> all = inbox_.all();
    if (all.size() == inbox_.present().size()) return;
    std::set<std::string> present;
    for (const Arrival* photo : inbox_.present()) present.insert(photo->contents());
    for (const Arrival* photo : all) {
      if (photo->is_present || photo->contents().empty() || present.contains(photo->contents())) continue;
      photo->failure ? runner_.replay(photo->as_settled()) : runner_.replay_departed(photo->file);
    }
  }

  job::Runner& runner_;
  Inbox& inbox_;
  DeduplicatingLog& log_;
  job::PhotoWork work_;
  Closer closer_;
  CameraMonitor cameras_;
  PeriodicTask scanning_;
  PeriodicTask refreshing_;
  Results summaries_;
  bool is_stale_ = true;
  bool is_cut_off_ = false;
  bool may_have_work_ = false;
  bool reads_ahead_ = true;
};

}  // namespace
}  // namespace watch

JobStatus watch_folders(const Pipeline& pipeline, std::span<const std::filesystem::path> photo_folders,
                        const std::filesystem::path& folder, const JobOptions& options, const WatchOptions& watch) {
  constexpr double a_week = 604'800;
  for (const double seconds : {watch.refresh_seconds, watch.grace_seconds}) {
    const bool is_sound = seconds >= 1 && seconds <= a_week;
    if (!is_sound) throw Error("a watch's refresh and grace must be 1 to 604800 seconds");
  }
  if (options.scheduler) throw Error("a watch does its photos itself, and takes no scheduler");
  watch::Inbox inbox(photo_folders, absl::Seconds(watch.grace_seconds));
  watch::DeduplicatingLog log(options.log);
  JobOptions own = options;
  own.log = [&](LogLevel level, const std::string& message) { log.write(level, message); };
  job::Runner runner(pipeline, folder, std::move(own));
  runner.dates_by_files = true;
  runner.open_record();
  return watch::Watch(runner, inbox, log, watch).run();
}

}  // namespace velours
