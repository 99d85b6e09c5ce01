#include "jobs/watch/closer.hpp"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "quality/time/requested_lots.hpp"

namespace velours::watch {
namespace {

/// It keeps a period closed in a copy of `closed/` too.
constexpr const char* closed_marker = ".closed";

bool is_unfiled(const Arrival* photo) { return !photo->entry.filed_as; }

/// Null if the calendar has none of that name and start.
const timing::Period* twin_in(const timing::Calendar& calendar, const timing::Period& lot) {
  const auto twin = std::ranges::lower_bound(calendar.lots(), lot.start, {}, &timing::Period::start);
  return twin != calendar.lots().end() && twin->start == lot.start && twin->name == lot.name ? &*twin : nullptr;
}

bool are_alike(const timing::Period& one, const timing::Period& other) {
  return one.end == other.end &&
         (one.fields && other.fields ? *one.fields == *other.fields : one.fields == other.fields);
}

std::string dating_rules_of(const timing::Timetable& timetable) {
  std::string rules = timetable.calendar.zone().name();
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
      timetable_(runner.timetable()),
      started_(absl::Now()) {
  job::Record& record = runner.record();
  const char* note = job::Record::watched_since;
  if (record.recall(note).empty()) record.remember(note, std::to_string(absl::ToUnixSeconds(started_)));
  first_started_ = absl::UnixEpoch() + absl::Seconds(parse_number(record.recall(note)).value_or(0));
  filing_.go_by(dating_rules_of(timetable_));
  // Each lot is new to this run.
  if (timetable_.calendar.has_lots()) timetable_.calendar = timing::Calendar::of_lots(timetable_.calendar.zone(), {});
  timetable_.lots_stamp.clear();
}

void Closer::hear(const Heard& heard) {
  if (!is_unfiled(heard.photo)) return;
  const std::optional<Period> period = period_at(heard.moment, timetable_.calendar);
  const bool is_late = period && is_closed(*period);
  if (is_late && heard.photo->is_new) history_.set_pending(period->name, true);
  // It may be of a lot that has left the lots file.
  if (!period && heard.photo->is_new) withdraw_lot_at(timing::to_time(heard.moment));
  // Only its neighbours tell where a failed photo without a time belongs.
  if (is_late || (heard.photo->failure && !heard.info.time)) next_look_ = absl::InfinitePast();
  if (period) next_look_ = std::min(next_look_, std::max(period->end, heard.photo->came) + grace_);
}

void Closer::hear_of_review() {
  runner_.record().transaction([&] {
    for (const std::string& checksum : runner_.reviewer().reviewed_photos()) {
      for (const PhotoFile& file : filing_.unfile_unless(checksum, runner_.reviewer().state_of(checksum))) {
        if (Arrival* photo = inbox_.find(file)) photo->entry.filed_as.reset();
        inbox_.recall({&file, 1}, runner_.record());
        if (const std::optional<Time> moment = runner_.record().entry(file).placing.moment) withdraw_lot_at(*moment);
      }
    }
  });
  next_look_ = absl::InfinitePast();
}

void Closer::withdraw_lot_at(Time moment) { history_.withdraw_lots_in({moment, moment + Time::duration(1)}); }

bool Closer::has_new_lots() const {
  return timetable_.calendar.has_lots() && lots_stamp_ != stamp_of(timetable_.lots_file);
}

bool Closer::read_lots() {
  if (!has_new_lots() && are_lots_sound_) return false;
  lots_stamp_ = stamp_of(timetable_.lots_file);
  const timing::Calendar before = timetable_.calendar;
  try {
    timetable_.read_lots();
  } catch (const Error& error) {
    runner_.log(LogLevel::warning,
                fmt::format("{}: {}; no lot closes until that is mended", timetable_.lots_file.string(), error.what()));
    return are_lots_sound_ = false;
  }
  are_lots_sound_ = true;
  next_look_ = absl::InfinitePast();
  const timing::Calendar& calendar = timetable_.calendar;
  const auto is_kept = [&](const timing::Period& lot) {
    const timing::Period* twin = twin_in(calendar, lot);
    return twin != nullptr && (twin->end == lot.end || lot.end == absl::InfiniteFuture());
  };
  if (!std::ranges::all_of(before.lots(), is_kept)) lots_changed_ = absl::Now();
  std::erase_if(unsettled_lots_, [&](const auto& entry) { return twin_in(calendar, *entry.second.lot) == nullptr; });
  runner_.record().transaction([&] {
    for (const timing::Period& lot : calendar.lots()) {
      if (const timing::Period* twin = twin_in(before, lot); twin == nullptr || !are_alike(*twin, lot)) look_into(lot);
    }
    withdraw_misdated_lots();
    note_lots_taken();
  });
  return true;
}

/// An id stands for its latest lot. One that has left the lots file, while an earlier lot there has its id, was most
/// likely a slip of the date. It loses its id if that earlier lot is still to be judged.
void Closer::withdraw_misdated_lots() {
  std::set<std::string> listed;
  std::map<std::string, Period> latest_by_id;
  for (const timing::Period& lot : timetable_.calendar.lots()) {
    const Period period = period_at(lot.start, timetable_.calendar).value();
    listed.insert(period.name);
    latest_by_id.insert_or_assign(lot.name, period);
  }
  std::vector<job::HistoryEntry> misdated;
  history_.each([&](const job::HistoryEntry& entry) {
    const auto namesake = latest_by_id.find(entry.facts.id);
    if (entry.owner == entry.name && !listed.contains(entry.name) && namesake != latest_by_id.end() &&
        namesake->second.span().start < entry.facts.start)
      misdated.push_back(entry);
  });
  for (const job::HistoryEntry& entry : misdated) {
    history_.set_pending(entry.name, true);
    if (unsettled_lots_.contains(latest_by_id.at(entry.facts.id).name))
      history_.set_id_and_fields(entry.name, {.id = {}, .fields = entry.facts.fields});
  }
}

void Closer::note_lots_taken() {
  if (!timetable_.calendar.has_lots()) return;
  std::map<std::string, std::int64_t> starts;
  for (const auto& [name, period] : unsettled_lots_) starts[period.lot->name] = absl::ToUnixMillis(period.start);
  // From the job's folder, which a reader may know by another path.
  const std::filesystem::path& path = timetable_.lots_file;
  const std::string file = path.filename() == timing::requested_lots_name ? path.filename() : absolute(path);
  runner_.record().remember(job::Record::lots_taken,
                            json_text({{"file", file}, {"stamp", *lots_stamp_}, {"starts", starts}}));
}

/// A lot that was never photographed must show, unless it is from before the job was watched.
void Closer::look_into(const timing::Period& lot) {
  const Period period = period_at(lot.start, timetable_.calendar).value();
  history_.set_id_and_fields(period.name, period.facts());
  const std::optional<Closing> closing = Closing::recall(runner_, period, folder_of(period));
  const std::optional<job::HistoryEntry> entry = history_.period(period.name);
  const bool has_new_times =
      closing ? closing->times != Closing::of(period, runner_.reviewer()).times
              : !is_closed(period) && (lot.start >= first_started_ || filing_.has_photos(period.span()));
  // One that is pending may have had a change that was taken back.
  if (has_new_times || (entry && entry->is_pending)) {
    history_.withdraw_lots_in(period.span());
    unsettled_lots_.insert_or_assign(period.name, period);
  } else {
    unsettled_lots_.erase(period.name);
  }
}

void Closer::close_what_is_due(absl::Time open_since) {
  if (!are_lots_sound_ || inbox_.horizon() < next_look_) return;
  const Periods periods = gather();
  next_look_ = absl::InfinitePast();  // should this be cut short
  absl::Time next_look = absl::Now() + absl::Hours(1);
  std::set<absl::Time> unsettled;
  for (const auto& [end, period] : periods) {
    if (!needs_judging(period)) continue;
    if (settle(period)) {
      unsettled_lots_.erase(period.name);
      continue;
    }
    unsettled.insert(end);
    // One that is overdue waits for an audit, whose next check will tell.
    if (const absl::Time due = due_time(period, is_closed(period)); due > inbox_.horizon())
      next_look = std::min(next_look, due);
  }
  file_photos(periods, unsettled, open_since);
  note_lots_taken();
  runner_.note_review_taken();
  next_look_ = next_look;
}

/// Each period that needs judging has all its photos. The others may lack those that are filed.
Periods Closer::gather() {
  std::set<std::string> whole;
  for (;;) {
    Periods periods = periods_of(inbox_.all(), timetable_);
    for (const auto& [name, lot] : unsettled_lots_) periods.try_emplace(lot.end, lot);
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
  const std::optional<Closing> earlier = Closing::recall(runner_, period, folder_of(period));
  const bool is_changed = earlier && !earlier->is_of(Closing::of(period, runner_.reviewer()));
  if (is_closed(period)) {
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

std::filesystem::path Closer::folder_of(const Period& period) const {
  return runner_.session().folder()->path() / "closed" / period.folder;
}

bool Closer::is_closed(const Period& period) const {
  std::error_code counts_as_absent;
  return Closing::is_in(runner_.record(), period) || exists(folder_of(period) / closed_marker, counts_as_absent);
}

bool Closer::is_pruned(const Period& period) const {
  // The first hours may be the night shift of the day before.
  const std::optional<Period> first = period_at(period.start, timetable_.calendar);
  return filing_.pruned_until() >= timing::to_time(first && first->name != period.name ? first->end : period.start);
}

bool Closer::needs_judging(const Period& period) const {
  return unsettled_lots_.contains(period.name) || std::ranges::any_of(period.photos, is_unfiled) || !is_closed(period);
}

absl::Time Closer::due_time(const Period& period, bool is_correction) const {
  absl::Time latest = std::max({period.end, started_, is_correction ? lots_changed_ : started_});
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
  OutputFolder folder(folder_of(period), runner_.session().pipeline().files());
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
