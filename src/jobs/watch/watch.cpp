#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>
#include <fmt/format.h>

#include "base/files.hpp"
#include "base/frame.hpp"
#include "base/text.hpp"
#include "jobs/courier.hpp"
#include "jobs/watch/deduplicating_log.hpp"
#include "jobs/watch/live_view.hpp"
#include "jobs/watch/periodic_task.hpp"
#include "jobs/watch/streams.hpp"

namespace velours {
namespace watch {
namespace {

using State = Arrival::State;

bool may_be_readable(const Photo& photo) {
  try {
    return is_readable(photo);
  } catch (const OutOfMemory&) {
    return true;  // the session knows how to make room
  }
}

class Watch {
 public:
  Watch(job::Runner& runner, Inbox& inbox, Streams& streams, DeduplicatingLog& log, const WatchOptions& options)
      : runner_(runner),
        inbox_(inbox),
        streams_(streams),
        log_(log),
        options_(options),
        grace_(absl::Seconds(options.grace_seconds)),
        plan_(AlarmPlan::of(runner.session().pipeline())),
        work_(runner.session()),
        filing_(runner.record()),
        courier_(runner.session().pipeline(), runner.record(), runner.options.log),
        closer_(runner, inbox, grace_, streams.cameras()),
        headline_(runner, inbox, closer_, grace_),
        cameras_(runner, grace_, absl::FromChrono(plan_.window)),
        alarms_(runner, plan_, grace_),
        view_(runner, cameras_, plan_, streams.cameras()),
        refreshing_(absl::Seconds(options.refresh_seconds)) {}

  JobStatus run() {
    const absl::Cleanup while_the_folder_is_locked = [&] { streams_.stop(); };
    start();
    try {
      while (!runner_.is_cancelled()) take_turn();
      stop();
    } catch (...) {
      runner_.write_status_if_possible();
      throw;
    }
    JobStatus status = runner_.write_status();
    status.summaries = headline_.summaries();
    return status;
  }

 private:
  void start() {
    const std::filesystem::path frames = runner_.session().folder()->path() / Streams::folder_name;
    inbox_.find_frames(frames);
    inbox_.scan(runner_);
    runner_.begin(listed(inbox_.present()));
    streams_.start(frames, options_.every_seconds);
    inbox_.recall(filing_.departed_and_unfiled(), runner_.record());
    // The last day's photos tell which cameras there are.
    inbox_.recall(filing_.departed_and_filed({timing::to_time(absl::Now() - absl::Hours(24)), Time::max()}),
                  runner_.record());
    closer_.hear_of_review();
    closer_.read_lots();
    hear_of_earlier_photos();
    publish();  // before any lot is settled, readers must know what waits
    courier_.warn_of_strays();
    runner_.log(LogLevel::info, fmt::format("watching, on {}; {} so far", runner_.session().device(),
                                            counted(inbox_.present().size(), "photo")));
  }

  void hear_of_earlier_photos() {
    std::vector<Heard> earlier;
    for (const Arrival* photo : inbox_.all()) {
      if (photo->has_result) earlier.push_back(heard_of(*photo));
    }
    std::ranges::sort(earlier, {}, &Heard::moment);
    absl::Time newest = absl::InfinitePast();
    for (const Heard& heard : earlier) newest = std::max(newest, std::min(heard.moment, absl::Now()));
    runner_.record().transaction([&] {
      for (const Heard& heard : earlier) {
        place(heard);
        closer_.hear(heard, /*is_of_earlier_run=*/true);
        headline_.hear(heard, /*replaces_a_result=*/false);
        if (heard.moment > newest - absl::Hours(24)) cameras_.hear(heard);
        if (heard.moment > newest - absl::FromChrono(plan_.window)) alarms_.hear(heard);
      }
    });
  }

  void stop() {
    // The second time for a change that came while it was catching up.
    for (int round = 0; round < 2; ++round) {
      headline_.prepare();
      headline_.feed(absl::InfiniteFuture());
    }
    show_headline();
    alarms_.tell();
    courier_.drain();
    view_.show_latest_photos();
    publish();
  }

  static std::vector<job::Listed> listed(const std::vector<Arrival*>& photos) {
    std::vector<job::Listed> all(photos.size());
    std::ranges::transform(photos, all.begin(), &Arrival::listed);
    return all;
  }

  void take_turn() {
    may_have_work_ |= streams_.collect(inbox_, runner_);
    if (scanning_.is_due()) despite_shortage([&] { scanning_.run([&] { scan(); }); });
    if (may_have_work_) despite_shortage([&] { work(); });
    if (runner_.has_new_review() || closer_.has_new_lots()) refreshing_.hasten();
    if (refreshing_.is_due()) despite_shortage([&] { refreshing_.run([&] { refresh(); }); });
    if (headline_.is_behind()) despite_shortage([&] { catch_up(); });
    if (has_recent_news_ && measuring_.is_due()) despite_shortage([&] { measuring_.run([&] { measure(); }); });
    alarms_.tell();
    courier_.advance();
    if (publishing_.is_due()) despite_shortage([&] { publishing_.run([&] { publish(); }); });
    runner_.metrics().write_if_due();
    if (!may_have_work_ && !headline_.is_behind() && !courier_.wait_briefly()) absl::SleepFor(absl::Milliseconds(50));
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
    headline_.let_go();
    reads_ahead_ = false;
    runner_.note_and_log({MemoryMove::Kind::stop_prefetch, {}, reason + "; trying again in 5 s"});
    const absl::Time until = absl::Now() + absl::Seconds(5);
    while (absl::Now() < until && !runner_.is_cancelled()) absl::SleepFor(absl::Milliseconds(50));
    runner_.metrics().write();
  }

  void scan() {
    Inbox::Changes changes;
    try {
      changes = inbox_.scan(runner_);
      may_have_work_ = true;
      is_cut_off_ = false;
    } catch (const Error& error) {
      is_cut_off_ = true;
      runner_.log(LogLevel::warning, fmt::format("{}; trying again", error.what()));
    }
    if (changes.alters_the_past) headline_.begin_anew();
    runner_.record().transaction([&] {
      for (const Arrival* photo : changes.known) {
        const Heard heard = heard_of(*photo);
        place(heard);
        closer_.hear(heard);
      }
    });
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
    // A backlog gets its share of the time, and so do the other tasks.
    const absl::Time time_for_a_break = absl::Now() + absl::Seconds(1);
    const std::vector<job::Listed> photos = listed(due);
    runner_.session().begin_lot({.summaries = Names()});  // they get each photo from the record
    job::Prefetcher prefetcher(photos, runner_.session(), runner_.reader());
    // Each photo of a backlog is listed once, however many turns it waits.
    std::vector<job::Listed> unlisted;
    for (Arrival* photo : due) {
      if (!std::exchange(photo->is_listed, true)) unlisted.push_back(photo->listed());
    }
    runner_.record().enlist(unlisted);
    for (Arrival* photo : due) {
      // The break waits for the photos that are under way, or the work on them would be lost.
      const bool is_late = photo != due.front() && absl::Now() > time_for_a_break;
      if (is_late && prefetcher.upcoming().empty()) break;
      const job::Prefetcher::Fetch fetch = prefetcher.take(reads_ahead_ && !runner_.options.memory.frugal && !is_late);
      if (!may_be_readable(fetch.photo)) {
        const bool has_changed = stamp_of(photo->file.path) != photo->stamp;
        photo->state = has_changed ? State::landing : State::unreadable;
        if (has_changed || inbox_.may_wait(*photo)) continue;
      }
      store(*photo, attempt(*photo, fetch, prefetcher.upcoming()));
      alarms_.tell();
      courier_.advance();
      if (runner_.is_cancelled()) break;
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
    const bool had_result = photo.has_result;
    std::vector<PhotoFile> replaced;
    runner_.record().transaction([&] {
      replaced = runner_.store({&result, 1}, runner_.session().take_usage());
      if (result.failure) {
        settled.entry.placing = runner_.record().entry(photo.file).placing;
      } else {
        settled.settle({}, runner_.record().entry(photo.file));
      }
      const Heard heard = heard_of(settled);
      place(heard);
      closer_.hear(heard);
    });
    photo = std::move(settled);
    inbox_.recall(replaced, runner_.record());
    const Heard heard = heard_of(photo);
    headline_.hear(heard, had_result && replaced.empty());
    cameras_.hear(heard);
    alarms_.hear(heard);
    has_recent_news_ = true;
  }

  [[nodiscard]] Heard heard_of(const Arrival& photo) const {
    PhotoInfo info = runner_.locate(photo.file, photo.entry);
    const absl::Time moment = info.time ? timing::to_moment(*info.time) : photo.file_date;
    return {&photo, std::move(info), moment};
  }

  /// So that it can be found by its time before it is filed.
  void place(const Heard& heard) {
    const job::Record::Entry& entry = heard.photo->entry;
    const job::Placing placing{timing::to_time(heard.moment)};
    if (!heard.photo->failure && !entry.filed_as && entry.placing != placing)
      filing_.place(heard.photo->file, placing, {});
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
    const absl::Time start = absl::Now();
    log_.begin_round();
    has_unheard_review_ |= runner_.read_review();
    if (has_unheard_review_) {
      closer_.hear_of_review();
      headline_.begin_anew();
      has_recent_news_ = true;
      has_unheard_review_ = false;
    }
    closer_.read_lots();
    headline_.prepare();
    wants_summaries_ = true;
    catch_up();
    closer_.close_what_is_due(open_since());
    if (pruning_.is_due()) pruning_.run([&] { prune(); });
    // A folder that cannot be listed brings no photos either.
    cameras_.tell_of_silence(is_cut_off_ ? std::min(absl::Now(), inbox_.oldest_waiting()) : inbox_.horizon());
    publish();
    runner_.write_status(JobState::running);
    runner_.metrics().refresh_seconds = absl::ToDoubleSeconds(absl::Now() - start);
  }

  /// In short turns, so that photos and alarms do not wait for a long lot that begins anew.
  void catch_up() {
    headline_.feed(absl::Now() + absl::Milliseconds(250));
    if (!headline_.is_behind() && std::exchange(wants_summaries_, false)) show_headline();
  }

  void show_headline() {
    if (headline_.summarise()) view_.take(headline_);
  }

  [[nodiscard]] absl::Time open_since() const {
    return headline_.period() ? headline_.period()->start : absl::InfinitePast();
  }

  void prune() {
    const auto days_ago = [&](double days) {
      return timing::to_time(std::min(open_since(), absl::Now() - days * absl::Hours(24)));
    };
    inbox_.delete_frames(days_ago(options_.keep_frames_days), runner_.record());
    inbox_.forget_filed();
    if (options_.keep_days && filing_.prune(days_ago(*options_.keep_days))) pruning_.hasten();
  }

  void measure() {
    view_.measure(alarms_);
    has_recent_news_ = false;
  }

  void publish() {
    runner_.metrics().undelivered = closer_.undelivered() + courier_.undelivered();
    std::optional<Time> earliest;
    for (const Arrival* photo : inbox_.present()) {
      if (!inbox_.is_awaited(*photo)) continue;
      // Until it is read, only its name or its file's date can tell.
      const Heard heard = heard_of(*photo);
      const Time moment = time_by_arrival(*photo, heard.info, inbox_.was_there_at_the_start(*photo))
                              .value_or(timing::to_time(heard.moment));
      earliest = std::min(earliest.value_or(moment), moment);
    }
    view_.publish(earliest);
  }

  job::Runner& runner_;
  Inbox& inbox_;
  Streams& streams_;
  DeduplicatingLog& log_;
  WatchOptions options_;
  absl::Duration grace_;
  AlarmPlan plan_;
  job::PhotoWork work_;
  job::Filing filing_;
  job::Courier courier_;
  Closer closer_;
  Headline headline_;
  CameraMonitor cameras_;
  Alarms alarms_;
  LiveView view_;
  PeriodicTask refreshing_;
  PeriodicTask scanning_{absl::Seconds(1)};
  PeriodicTask measuring_{absl::Seconds(1), 20};
  PeriodicTask publishing_{absl::Seconds(1), 20};
  PeriodicTask pruning_{absl::Seconds(1), 100};
  bool wants_summaries_ = false;
  bool has_recent_news_ = true;
  bool has_unheard_review_ = false;  // it outlasts a lack of memory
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
  constexpr double a_century = 36'500;
  const bool are_sound = watch.every_seconds >= 0.001 && watch.every_seconds <= 86'400 && watch.keep_frames_days >= 0 &&
                         watch.keep_frames_days <= a_century && watch.keep_days.value_or(1) >= 1 &&
                         watch.keep_days.value_or(1) <= a_century;
  if (!are_sound)
    throw Error(
        "a watch takes frames 0.001 to 86400 seconds apart, and keeps results for 1 to 36500 days and frames for 0 to "
        "36500");
  if (photo_folders.empty()) throw Error("there is no folder to watch");
  std::vector<std::filesystem::path> folders(photo_folders.begin(), photo_folders.end());
  watch::Streams streams(folders);
  watch::Inbox inbox(std::move(folders), absl::Seconds(watch.grace_seconds));
  watch::DeduplicatingLog log(options.log);
  JobOptions own = options;
  own.log = [&](LogLevel level, const std::string& message) { log.write(level, message); };
  job::Runner runner(pipeline, folder, std::move(own));
  runner.is_watch = true;
  runner.open_record();
  return watch::Watch(runner, inbox, streams, log, watch).run();
}

}  // namespace velours
