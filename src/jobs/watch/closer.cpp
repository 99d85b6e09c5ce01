#include "jobs/watch/closer.hpp"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"

namespace velours::watch {
namespace {

/// It keeps a period closed in a copy of `closed/` too.
constexpr const char* closed_marker = ".closed";

Periods all_lots_of(const timing::Calendar& calendar) {
  Periods lots;
  add_lots_between(absl::InfinitePast(), absl::InfiniteFuture(), calendar, lots);
  return lots;
}

/// Whether lots have only been added.
bool are_kept(const Periods& before, const Periods& now) {
  return std::ranges::all_of(before, [&](const auto& entry) {
    const auto lot = now.find(entry.first);
    return lot != now.end() && lot->second.start == entry.second.start && lot->second.name == entry.second.name;
  });
}

}  // namespace

Closer::Closer(job::Runner& runner, absl::Duration grace)
    : runner_(runner),
      grace_(grace),
      timetable_(timing::Timetable::of(runner.session().pipeline())),
      started_(absl::Now()) {
  job::Record& record = runner.record();
  const char* note = job::Record::watched_since;
  if (record.recall(note).empty()) record.remember(note, std::to_string(absl::ToUnixSeconds(started_)));
  first_started_ = absl::UnixEpoch() + absl::Seconds(parse_number(record.recall(note)).value_or(0));
}

/// False if the file cannot be read.
bool Closer::read_lots() {
  const std::string stamp = stamp_of(timetable_.lots_file);
  if (lots_stamp_ == stamp) return true;
  const Periods before = all_lots_of(timetable_.calendar);
  try {
    timetable_.read_lots();
  } catch (const Error& error) {
    runner_.log(LogLevel::warning,
                fmt::format("{}: {}; no lot closes until that is mended", timetable_.lots_file.string(), error.what()));
    return false;
  }
  lots_stamp_ = stamp;
  if (are_kept(before, all_lots_of(timetable_.calendar))) return true;
  lots_changed_ = absl::Now();
  needs_review_ = true;
  return true;
}

bool Closer::close_what_is_due(Inbox& inbox) {
  const std::string stamp_before = lots_stamp_;
  if (!read_lots()) return false;
  Periods periods = gather(inbox);
  for (const auto& [end, period] : periods) {
    needs_review_ |= std::ranges::any_of(period.photos, &Arrival::is_new) && !changed_.contains(period.name) &&
                     Closing::is_in(runner_.record(), period);
  }
  if (std::exchange(needs_review_, false)) periods = review(inbox);

  const absl::Time horizon = inbox.horizon();
  std::map<const Arrival*, bool> departed_and_needed;
  runner_.metrics().undelivered = 0;
  for (const auto& [end, period] : periods) {
    const bool is_changed = changed_.contains(period.name);
    const bool is_unsettled = is_changed || !is_closed(period);
    if (is_changed || !is_unsettled) tell_of_late_photos(period, inbox);
    // The job's summaries must not pass on what is left of a period.
    const bool is_needed = is_unsettled || std::ranges::any_of(period.photos, &Arrival::is_present);
    for (Arrival* photo : period.photos) {
      photo->is_new = false;
      if (!photo->is_present) departed_and_needed[photo] |= is_needed;
    }
    if (is_unsettled && is_due(period, horizon) && !runner_.is_cancelled()) {
      if (!is_changed && close(period, {}, cameras_before(period, runner_.record()))) ++runner_.metrics().closed;
      if (is_changed && horizon >= lots_changed_ + grace_) reconsider(period);
    }
    if (setbacks_.contains(period.name)) runner_.metrics().undelivered += setbacks_[period.name].undelivered;
  }
  bool is_stale = lots_stamp_ != stamp_before;
  for (const auto& [photo, is_needed] : departed_and_needed) {
    if (!is_needed) inbox.forget(*photo);
    is_stale |= !is_needed;
  }
  return is_stale;
}

Periods Closer::gather(Inbox& inbox) const {
  Periods periods = periods_of(inbox.all(), timetable_);
  add_lots_between(first_started_, inbox.horizon(), timetable_.calendar, periods);
  // A lot may have lost all its photos to another.
  for (const auto& [name, period] : changed_) periods.try_emplace(period.end, period);
  return periods;
}

/// Holds each closed period against what it closed with, which takes all the photos that ever left.
Periods Closer::review(Inbox& inbox) {
  inbox.recall_departed(runner_.record());
  changed_.clear();
  Periods periods = gather(inbox);
  for (const auto& [end, lot] : all_lots_of(timetable_.calendar)) {
    if (is_closed(lot)) periods.try_emplace(end, lot);
  }
  for (const auto& [end, period] : periods) {
    const std::optional<Closing> closing = Closing::recall(runner_, period, folder_of(period));
    if (closing && !closing->is_of(Closing::of(period, runner_.reviewer())))
      changed_[period.name] = {period.name, period.folder, period.start, period.end};
  }
  return periods;
}

std::filesystem::path Closer::folder_of(const Period& period) const {
  return runner_.session().folder()->path() / "closed" / period.folder;
}

bool Closer::is_closed(const Period& period) const {
  std::error_code counts_as_absent;
  return Closing::is_in(runner_.record(), period) || exists(folder_of(period) / closed_marker, counts_as_absent);
}

bool Closer::is_due(const Period& period, absl::Time horizon) const {
  const auto setback = setbacks_.find(period.name);
  if (setback != setbacks_.end() && absl::Now() - setback->second.when < grace_) return false;
  absl::Time latest = std::max(period.end, started_);
  for (const Arrival* photo : period.photos) latest = std::max(latest, photo->came);
  return horizon >= latest + grace_;
}

Results Closer::summarise(const Period& period, const LotOptions& options) {
  runner_.session().begin_lot(options);
  runner_.replay_in_time_order(each_once(period));
  return runner_.session().finish();
}

/// False if a mail could not be sent.
bool Closer::close(const Period& period, const std::string& earlier_verdict, const Names& expected_cameras) {
  OutputFolder folder(folder_of(period), runner_.session().pipeline().files());
  folder.notes = &runner_.record();
  const Results summaries = summarise(period, {.folder = &folder,
                                               .period = period.name,
                                               .earlier_verdict = earlier_verdict,
                                               .expected_cameras = expected_cameras});
  if (!summaries.undelivered.empty()) {
    setbacks_[period.name] = {absl::Now(), summaries.undelivered.size()};
    return false;
  }
  Closing closing = Closing::of(period, runner_.reviewer());
  closing.verdict = verdict_in(summaries);
  closing.expected_cameras = expected_cameras;
  note_cameras(period, summaries, runner_.record());
  closing.remember(runner_.record(), period);
  folder.write(closed_marker, "");
  setbacks_.erase(period.name);
  runner_.log(LogLevel::info,
              fmt::format("{} {} with {}: {}", earlier_verdict.empty() ? "closed" : "corrected", period.name,
                          counted(each_once(period).size(), "photo"), folder.path().string()));
  return true;
}

/// No verdict is withdrawn for photos that have dropped out of the record, and no `fail` for those of a restart.
bool Closer::has_another_verdict(const Period& period, const Closing& earlier, const Closing& now) {
  const bool has_no_more = earlier.times.empty() ? each_once(period).size() <= earlier.photos
                                                 : earlier.times == now.times && now.photos < earlier.photos;
  const bool lacks_results =
      std::ranges::any_of(period.photos, [](const Arrival* photo) { return photo->entry.is_discarded; });
  if (earlier.is_of(now) || has_no_more || (lacks_results && earlier.verdict.starts_with("fail"))) return false;
  return earlier.verdict != verdict_in(summarise(period, {.period = period.name,
                                                          .is_open = true,
                                                          .expected_cameras = earlier.expected_cameras,
                                                          .writes_files = false}));
}

/// The closed folder stays what was mailed, unless the verdict is now another.
void Closer::reconsider(const Period& period) {
  const Closing earlier = Closing::recall(runner_, period, folder_of(period)).value();
  Closing now = Closing::of(period, runner_.reviewer());
  // A correction that has reached only some must be finished, even if it is no longer one.
  if (setbacks_.contains(period.name) || has_another_verdict(period, earlier, now)) {
    if (!close(period, earlier.verdict, earlier.expected_cameras)) return;
    ++runner_.metrics().corrections;
  } else {
    if (earlier.times.empty()) now.photos += earlier.photos - std::min(earlier.photos, each_once(period).size());
    if (earlier.times == now.times) now.photos = std::max(now.photos, earlier.photos);
    now.verdict = earlier.verdict;
    now.expected_cameras = earlier.expected_cameras;
    now.remember(runner_.record(), period);
  }
  changed_.erase(period.name);
}

void Closer::tell_of_late_photos(const Period& period, const Inbox& inbox) {
  if (std::ranges::none_of(period.photos, &Arrival::is_new)) return;
  const bool is_own = Closing::is_in(runner_.record(), period);
  std::vector<std::string> late;
  for (const Arrival* photo : period.photos) {
    // A new record does again the photos of periods that another closed.
    if (photo->is_new && (is_own ? changed_.contains(period.name) : !inbox.was_there_at_the_start(*photo)))
      late.push_back(photo->file.name);
  }
  if (late.empty()) return;
  runner_.metrics().late += late.size();
  runner_.log(LogLevel::warning,
              fmt::format("{} came after {} had closed; {}", listed(late), period.name,
                          is_own ? "if that changes its verdict, a correction follows"
                                 : "it was closed under an earlier --out, so its verdict is not checked again"));
}

}  // namespace velours::watch
