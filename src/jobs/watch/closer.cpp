#include "jobs/watch/closer.hpp"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include "base/text.hpp"
#include "quality/time/zone.hpp"

namespace velours::watch {
namespace {

bool is_unfiled(const Arrival* photo) { return !photo->entry.filed_as; }

std::string dating_rules_of(const timing::Timetable& timetable) {
  std::string rules = name_of(timetable.calendar.zone());
  for (const timing::NamePattern& pattern : timetable.patterns) rules += "\n" + pattern.text();
  return rules;
}

}  // namespace

Closer::Closer(job::Runner& runner, Inbox& inbox, absl::Duration grace, Names streams)
    : runner_(runner),
      inbox_(inbox),
      filing_(runner.record()),
      history_(runner.record()),
      grace_(grace),
      streams_(std::move(streams)),
      lots_(runner),
      started_(absl::Now()) {
  filing_.go_by(dating_rules_of(timetable()));
}

void Closer::hear(const Heard& heard, bool is_of_earlier_run) {
  if (!is_unfiled(heard.photo)) return;
  const std::optional<Period> period = period_at(heard.moment, timetable().calendar);
  const bool is_late = period && is_closed(runner_, *period);
  if (heard.photo->is_new || is_of_earlier_run) {
    if (is_late) history_.set_pending(period->name, true);
    withdraw_at(timing::to_time(heard.moment));
  }
  // Only its neighbours tell where a failed photo without a time belongs.
  if (is_late || (heard.photo->failure && !heard.info.time)) next_look_ = absl::InfinitePast();
  if (period) next_look_ = std::min(next_look_, std::max(period->end, heard.photo->came) + grace_);
}

void Closer::hear_of_review() {
  const job::Reviewer& reviewer = runner_.reviewer();
  runner_.record().transaction([&] {
    for (const std::string& checksum : reviewer.reviewed_photos())
      take_back(filing_.unfile_unless(checksum, reviewer.state_of(checksum)));
    take_back(
        filing_.unfile_labelled(reviewer.state_of_labels(), [&](const PhotoFile& file, const std::string& checksum) {
          return !reviewer.state_of_labels(file, checksum).empty();
        }));
  });
  next_look_ = absl::InfinitePast();
}

void Closer::take_back(std::span<const PhotoFile> unfiled) {
  for (const PhotoFile& file : unfiled) {
    if (Arrival* photo = inbox_.find(file)) photo->entry.filed_as.reset();
    inbox_.recall({&file, 1}, runner_.record());
    if (const std::optional<Time> moment = runner_.record().entry(file).placing.moment) withdraw_at(*moment);
  }
}

/// News may be of a period that nothing judges any more: a lot that has left the lots file, or a day from before there
/// was one.
void Closer::withdraw_at(Time moment) {
  const TimeSpan span{moment, moment + Time::duration(1)};
  history_.withdraw_lots_in(span);
  if (timetable().calendar.has_lots()) history_.withdraw_days_in(span);
}

bool Closer::read_lots() {
  const bool is_read = lots_.read();
  if (is_read) next_look_ = absl::InfinitePast();
  return is_read;
}

void Closer::close_what_is_due(absl::Time open_since) {
  if (!lots_.is_sound() || inbox_.horizon() < next_look_) return;
  const Periods periods = gather();
  next_look_ = absl::InfinitePast();  // should this be cut short
  absl::Time next_look = absl::Now() + absl::Hours(1);
  std::set<absl::Time> unsettled;
  for (const auto& [end, period] : periods) {
    if (!needs_judging(period)) continue;
    if (settle(period)) {
      lots_.settle(period.name);
      continue;
    }
    unsettled.insert(end);
    // One that is overdue waits for an audit, whose next check will tell.
    if (const absl::Time due = due_time(period, is_closed(runner_, period)); due > inbox_.horizon())
      next_look = std::min(next_look, due);
  }
  file_photos(periods, unsettled, open_since);
  lots_.note_taken();
  runner_.note_review_taken();
  next_look_ = next_look;
}

/// Each period that needs judging has all its photos. The others may lack those that are filed.
Periods Closer::gather() {
  std::set<std::string> whole;
  for (;;) {
    Periods periods = periods_of(inbox_.all(), timetable());
    for (const auto& [name, lot] : lots_.unsettled()) periods.try_emplace(lot.end, lot);
    bool has_recalled = false;
    for (const auto& [end, period] : periods) {
      if (needs_judging(period) && whole.insert(period.name).second)
        has_recalled |= inbox_.recall(filing_.departed_and_filed(period.span()), runner_.record());
    }
    if (!has_recalled) return periods;
  }
}

/// Closes it, or holds it against what it closed with. False if that must wait.
bool Closer::settle(const Period& period) {
  const std::optional<Closing> earlier = Closing::recall(runner_, period);
  const bool is_changed = earlier && !earlier->is_of(Closing::of(period, runner_.reviewer()));
  if (is_closed(runner_, period)) {
    tell_of_late_photos(period, earlier.has_value(), is_changed);
    if (!history_.period(period.name)) history_.keep(with_its_files(entry_for(period), runner_.session()));
    history_.set_pending(period.name, is_changed);
    if (!is_changed) return true;
  }
  if (inbox_.horizon() < due_time(period, is_changed) || runner_.is_cancelled()) return false;
  if (is_changed) return reconsider(period, *earlier);
  if (!close(period, {}, expected_cameras(period))) return false;
  ++runner_.metrics().closed;
  return true;
}

void Closer::file_photos(const Periods& periods, const std::set<absl::Time>& unsettled, absl::Time open_since) {
  struct Need {
    bool is_needed = false;
    bool has_closed = false;  // one of its periods
  };
  std::map<const Arrival*, Need> needs;
  for (const auto& [end, period] : periods) {
    for (const Arrival* photo : period.photos)
      (unsettled.contains(end) ? needs[photo].is_needed : needs[photo].has_closed) = true;
  }
  runner_.record().transaction([&] {
    for (Arrival* photo : inbox_.all()) {
      photo->is_new = false;
      if (!photo->has_result || !is_unfiled(photo)) continue;
      const auto need = needs.find(photo);
      const bool is_of_a_period = need != needs.end();
      if (is_of_a_period ? !need->second.has_closed : photo->placing.moment >= timing::to_time(open_since)) continue;
      const bool awaits_neighbour = photo->failure && !photo->placing.next_moment;
      photo->entry.placing = photo->placing;
      if (!awaits_neighbour && !(is_of_a_period && need->second.is_needed))
        photo->entry.filed_as = runner_.reviewer().state_of(photo->contents());
      filing_.place(photo->file, photo->placing, photo->entry.filed_as);
    }
  });
  inbox_.forget_filed();
}

bool Closer::is_pruned(const Period& period) const {
  // The first hours may be the night shift of the day before.
  const std::optional<Period> first = period_at(period.start, timetable().calendar);
  return filing_.pruned_until() >= timing::to_time(first && first->name != period.name ? first->end : period.start);
}

bool Closer::needs_judging(const Period& period) const {
  return lots_.unsettled().contains(period.name) || std::ranges::any_of(period.photos, is_unfiled) ||
         !is_closed(runner_, period);
}

absl::Time Closer::due_time(const Period& period, bool is_correction) const {
  absl::Time latest = std::max({period.end, started_, is_correction ? lots_.changed() : started_});
  for (const Arrival* photo : period.photos) latest = std::max(latest, photo->came);
  if (const auto setback = setbacks_.find(period.name); setback != setbacks_.end())
    latest = std::max(latest, setback->second.when);
  return latest + grace_;
}

Names Closer::expected_cameras(const Period& period) const {
  Names names = cameras_before(period, runner_.record());
  for (const std::string& stream : period.end > started_ ? streams_ : Names()) add_once(names, stream);
  return names;
}

std::size_t Closer::undelivered() const {
  std::size_t sum = 0;
  for (const auto& [name, setback] : setbacks_) sum += setback.undelivered;
  return sum;
}

Results Closer::summarise(const Period& period, LotOptions options) {
  options.period = period.name;
  options.facts = period.facts();
  runner_.session().begin_lot(options);
  runner_.quietly([&] { runner_.replay_in_time_order(each_once(period)); });
  if (is_pruned(period))
    runner_.session().add_failure({"photos of this time", "--keep-days may have deleted their results"});
  return runner_.session().finish();
}

job::HistoryEntry Closer::entry_for(const Period& period) const {
  return {.owner = period.name,
          .kind = period.lot ? "lot" : "day",
          .name = period.name,
          .facts = period.facts(),
          .day = period.day,
          .photos = period.span_of_photos(),
          .folder = "closed/" + period.folder};
}

/// False if a mail could not be sent.
bool Closer::close(const Period& period, const std::string& earlier_verdict, const Names& expected_cameras) {
  OutputFolder folder(folder_of(runner_, period), runner_.session().pipeline().files());
  folder.notes = &runner_.record();
  const Results summaries =
      summarise(period, {.folder = &folder, .earlier_verdict = earlier_verdict, .expected_cameras = expected_cameras});
  job::HistoryEntry entry = entry_for(period);
  entry.report = job::report_in(summaries);
  entry.is_pending = !summaries.undelivered.empty();
  history_.keep(entry, summaries);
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

/// The closed folder stays what was mailed, unless the verdict is now another. False if it is not settled.
bool Closer::reconsider(const Period& period, const Closing& earlier) {
  Closing now = Closing::of(period, runner_.reviewer());
  // No verdict is withdrawn for photos that have dropped out of the record, and no `fail` for those of a restart.
  const bool has_no_more = earlier.times.empty() ? each_once(period).size() <= earlier.photos
                                                 : earlier.times == now.times && now.photos < earlier.photos;
  const bool lacks_results =
      std::ranges::any_of(period.photos, [](const Arrival* photo) { return photo->entry.is_discarded; });
  // The note first says what has begun, so that it is finished even after a kill, and even if its cause is undone.
  const auto note = [&](const char* state) {
    Closing begun = earlier;
    begun.contents = state;
    begun.remember(runner_.record(), period);
  };
  bool has_another_verdict = earlier.contents == Closing::being_corrected;
  if (!has_another_verdict && !has_no_more && !is_pruned(period) &&
      !(lacks_results && earlier.verdict.starts_with("fail"))) {
    const Results summaries =
        summarise(period, {.is_open = true, .expected_cameras = earlier.expected_cameras, .writes_files = false});
    const std::string verdict = verdict_in(summaries);
    has_another_verdict = verdict != earlier.verdict;
    // Each check of an audit would otherwise bring a correction.
    const bool awaits_audit =
        !verdict.starts_with("fail") && std::ranges::any_of(period.photos, [&](const Arrival* photo) {
          return runner_.reviewer().awaits_check(photo->contents());
        });
    note(Closing::being_judged);
    job::HistoryEntry entry = entry_for(period);
    entry.is_pending = awaits_audit || has_another_verdict;
    history_.keep(entry, summaries);
    if (awaits_audit) return false;
  }
  if (has_another_verdict) {
    note(Closing::being_corrected);
    if (!close(period, earlier.verdict, earlier.expected_cameras)) return false;
    ++runner_.metrics().corrections;
    return true;
  }
  if (earlier.times.empty()) now.photos += earlier.photos - std::min(earlier.photos, each_once(period).size());
  if (earlier.times == now.times) now.photos = std::max(now.photos, earlier.photos);
  now.verdict = earlier.verdict;
  now.expected_cameras = earlier.expected_cameras;
  now.remember(runner_.record(), period);
  history_.set_pending(period.name, false);
  return true;
}

void Closer::tell_of_late_photos(const Period& period, bool is_own, bool is_changed) {
  std::vector<std::string> late;
  for (const Arrival* photo : period.photos) {
    // A new record does again the photos of periods that another closed.
    if (photo->is_new && (is_own ? is_changed : !inbox_.was_there_at_the_start(*photo)))
      late.push_back(photo->file.name);
  }
  if (late.empty()) return;
  runner_.metrics().late += late.size();
  runner_.log(LogLevel::warning,
              fmt::format("{} came after {} had closed; {}", listed(late), period.name,
                          is_pruned(period) ? "it is older than --keep-days, so its verdict is not checked again"
                          : is_own ? "if that changes its verdict, a correction follows"
                                   : "it was closed under an earlier --out, so its verdict is not checked again"));
}

}  // namespace velours::watch
