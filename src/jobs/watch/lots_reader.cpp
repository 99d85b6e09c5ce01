#include "jobs/watch/lots_reader.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>
#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "quality/time/requested_lots.hpp"

namespace velours::watch {
namespace {

/// Null if the calendar has none of that name and start.
const timing::Period* twin_in(const timing::Calendar& calendar, const timing::Period& lot) {
  const auto twin = std::ranges::lower_bound(calendar.lots(), lot.start, {}, &timing::Period::start);
  return twin != calendar.lots().end() && twin->start == lot.start && twin->name == lot.name ? &*twin : nullptr;
}

bool are_alike(const timing::Period& one, const timing::Period& other) {
  return one.end == other.end &&
         (one.fields && other.fields ? *one.fields == *other.fields : one.fields == other.fields);
}

}  // namespace

LotsReader::LotsReader(job::Runner& runner)
    : runner_(runner), filing_(runner.record()), history_(runner.record()), timetable_(runner.timetable()) {
  job::Record& record = runner.record();
  const char* note = job::Record::watched_since;
  if (record.recall(note).empty()) record.remember(note, std::to_string(absl::ToUnixSeconds(absl::Now())));
  first_started_ = absl::UnixEpoch() + absl::Seconds(parse_number(record.recall(note)).value_or(0));
  // Each lot is new to this run.
  if (timetable_.calendar.has_lots()) timetable_.calendar = timing::Calendar::of_lots(timetable_.calendar.zone(), {});
  timetable_.lots_stamp.clear();
}

bool LotsReader::has_changed() const {
  return timetable_.calendar.has_lots() && stamp_ != stamp_of(timetable_.lots_file);
}

bool LotsReader::read() {
  if (!has_changed() && is_sound_) return false;
  is_sound_ = false;
  stamp_ = stamp_of(timetable_.lots_file);
  timing::Timetable before = timetable_;
  // An edit that is cut short, as by a lack of memory, must be new to the next try.
  absl::Cleanup take_back = [&, unsettled = unsettled_]() mutable {
    timetable_ = std::move(before);
    unsettled_ = std::move(unsettled);
  };
  try {
    timetable_.read_lots();
  } catch (const Error& error) {
    runner_.log(LogLevel::warning,
                fmt::format("{}: {}; no lot closes until that is mended", timetable_.lots_file.string(), error.what()));
    return false;
  }
  take_changes_since(before.calendar);
  std::move(take_back).Cancel();
  return is_sound_ = true;
}

void LotsReader::take_changes_since(const timing::Calendar& before) {
  const timing::Calendar& calendar = timetable_.calendar;
  const auto is_kept = [&](const timing::Period& lot) {
    const timing::Period* twin = twin_in(calendar, lot);
    return twin != nullptr && (twin->end == lot.end || lot.end == absl::InfiniteFuture());
  };
  if (!std::ranges::all_of(before.lots(), is_kept)) changed_ = absl::Now();
  std::erase_if(unsettled_, [&](const auto& entry) { return twin_in(calendar, *entry.second.lot) == nullptr; });
  runner_.record().transaction([&] {
    for (const timing::Period& lot : calendar.lots()) {
      if (const timing::Period* twin = twin_in(before, lot); twin == nullptr || !are_alike(*twin, lot)) look_into(lot);
    }
    withdraw_misdated_lots();
    note_taken();
  });
}

/// An id stands for its latest lot. One that has left the lots file, while an earlier lot there has its id, was most
/// likely a slip of the date. It loses its id if that earlier lot is still to be judged.
void LotsReader::withdraw_misdated_lots() {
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
    if (unsettled_.contains(latest_by_id.at(entry.facts.id).name))
      history_.set_id_and_fields(entry.name, {.id = {}, .fields = entry.facts.fields});
  }
}

void LotsReader::note_taken() {
  if (!timetable_.calendar.has_lots()) return;
  std::map<std::string, std::int64_t> starts;
  for (const auto& [name, period] : unsettled_) starts[period.lot->name] = absl::ToUnixMillis(period.start);
  // From the job's folder, which a reader may know by another path.
  const std::filesystem::path& path = timetable_.lots_file;
  const std::string file = path.filename() == timing::requested_lots_name ? path.filename() : absolute(path);
  runner_.record().remember(job::Record::lots_taken,
                            json_text({{"file", file}, {"stamp", *stamp_}, {"starts", starts}}));
}

/// A lot that was never photographed must show, unless it is from before the job was watched.
void LotsReader::look_into(const timing::Period& lot) {
  const Period period = period_at(lot.start, timetable_.calendar).value();
  history_.set_id_and_fields(period.name, period.facts());
  const std::optional<Closing> closing = Closing::recall(runner_, period);
  const std::optional<job::HistoryEntry> entry = history_.period(period.name);
  const bool has_new_times =
      closing ? closing->times != Closing::of(period, runner_.reviewer()).times
              : !is_closed(runner_, period) && (lot.start >= first_started_ || filing_.has_photos(period.span()));
  // One that is pending may have had a change that was taken back.
  if (has_new_times || (entry && entry->is_pending)) {
    history_.withdraw_lots_in(period.span());
    unsettled_.insert_or_assign(period.name, period);
  } else {
    unsettled_.erase(period.name);
  }
}

}  // namespace velours::watch
