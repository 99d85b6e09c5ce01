#include "watch/closer.hpp"

#include <absl/time/clock.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "core/files.hpp"
#include "core/text.hpp"
#include "data/json.hpp"

namespace velours::watch {
namespace {

/// It keeps a period closed in a copy of `closed/` too.
constexpr const char* closed_marker = ".closed";

std::string note_of(const Period& period) { return "closed " + period.name; }

/// A photo that has left may only have been moved or renamed.
std::vector<job::Listed> each_once(const Period& period) {
  std::set<std::string> present_contents;
  std::set<std::string> seen;
  for (const Arrival* photo : period.photos) {
    if (!photo->is_present) continue;
    if (!photo->failure) present_contents.insert(photo->contents());
    seen.insert(photo->file.path.filename());
  }
  std::vector<job::Listed> photos;
  for (const Arrival* photo : period.photos) {
    const std::string contents = photo->contents();
    const bool counts = photo->is_present || (!present_contents.contains(contents) &&
                                              seen.insert(contents + photo->file.path.filename().string()).second);
    if (counts) photos.push_back(photo->outcome());
  }
  return photos;
}

std::string checksum_of_contents(const Period& period) {
  std::set<std::string> contents;
  for (const Arrival* photo : period.photos)
    contents.insert(photo->contents().empty() ? photo->file.path.filename().string() : photo->contents());
  return job::checksum_of(fmt::format("{} {} {}", absl::ToUnixMillis(period.start), absl::ToUnixMillis(period.end),
                                      fmt::join(contents, "/")));
}

/// The verdict of each composition, by `verdict_of` its step and output.
std::string verdicts_in(const Pipeline& pipeline, const auto& verdict_of) {
  std::vector<std::string> verdicts;
  for (const CheckedStep& step : pipeline.steps()) {
    for (const Port& port : step.type->schema.outputs) {
      if (step.type->scope == Scope::lot && port.type == Composition::type_name)
        verdicts.emplace_back(verdict_of(Source{step.name, port.name}));
    }
  }
  return listed(verdicts);
}

std::string verdicts_in(const Pipeline& pipeline, const Results& summaries) {
  return verdicts_in(pipeline, [&](const Source& source) {
    return summaries.values.contains(source) ? to_string(summaries.values.at(source).get<Composition>().verdict)
                                             : "unknown";
  });
}

}  // namespace

Closer::Closer(job::Run& run, absl::Duration grace)
    : run_(run), grace_(grace), timetable_(timing::Timetable::of(run.session().pipeline())), started_(absl::Now()) {
  job::Record& record = run.record();
  const char* note = job::Record::watched_since;
  if (record.recall(note).empty()) record.remember(note, std::to_string(absl::ToUnixSeconds(started_)));
  first_started_ = absl::UnixEpoch() + absl::Seconds(parse_number(record.recall(note)).value_or(0));
}

bool Closer::close_what_is_due(Inbox& inbox) {
  const std::string stamp = stamp_of(timetable_.lots_file);
  const bool has_new_lots = lots_stamp_ != stamp;
  try {
    timetable_.read_lots();
  } catch (const Error& error) {
    run_.log(LogLevel::warning,
             fmt::format("{}: {}; no lot closes until that is mended", timetable_.lots_file.string(), error.what()));
    return false;
  }
  if (has_new_lots && lots_stamp_) lots_changed_ = absl::Now();
  lots_stamp_ = stamp;

  Periods periods = gather(inbox);
  const auto has_late_photos = [&](const auto& entry) {
    return std::ranges::any_of(entry.second.photos, &Arrival::is_new) && is_closed(entry.second);
  };
  if (has_new_lots || std::ranges::any_of(periods, has_late_photos) || !changed_.empty()) periods = review(inbox);

  const absl::Time horizon = inbox.horizon();
  std::map<const Arrival*, bool> departed_and_needed;
  run_.metrics().undelivered = 0;
  for (const auto& [end, period] : periods) {
    const bool is_changed = changed_.contains(period.name);
    const bool is_unsettled = is_changed || !is_closed(period);
    if (is_changed) tell_of_late_photos(period);
    // The job's summaries must not pass on what is left of a period.
    const bool is_needed = is_unsettled || std::ranges::any_of(period.photos, &Arrival::is_present);
    for (Arrival* photo : period.photos) {
      photo->is_new = false;
      if (!photo->is_present) departed_and_needed[photo] |= is_needed;
    }
    if (is_unsettled && is_due(period, horizon) && !run_.is_cancelled()) {
      if (!is_changed && close(period, {})) ++run_.metrics().closed;
      if (is_changed && horizon >= lots_changed_ + grace_) reconsider(period);
    }
    if (setbacks_.contains(period.name)) run_.metrics().undelivered += setbacks_[period.name].undelivered;
  }
  bool is_stale = has_new_lots;
  for (const auto& [photo, is_needed] : departed_and_needed) {
    if (!is_needed) inbox.forget(*photo);
    is_stale |= !is_needed;
  }
  return is_stale;
}

Periods Closer::gather(Inbox& inbox) const {
  Periods periods = periods_of(inbox.all(), timetable_);
  add_lots_between(first_started_, inbox.horizon(), timetable_.calendar, periods);
  return periods;
}

/// Holds each closed period against what it closed with, which takes all the photos that ever left.
Periods Closer::review(Inbox& inbox) {
  inbox.recall_departed(run_.record());
  Periods periods = gather(inbox);
  Periods all_lots;
  add_lots_between(absl::InfinitePast(), absl::InfiniteFuture(), timetable_.calendar, all_lots);
  for (const auto& [end, lot] : all_lots) {
    if (is_closed(lot)) periods.try_emplace(end, lot);
  }
  changed_.clear();
  for (const auto& [end, period] : periods) {
    const std::optional<Closing> closing = closing_of(period);
    if (closing && closing->contents != checksum_of_contents(period)) changed_.insert(period.name);
  }
  return periods;
}

std::filesystem::path Closer::folder_of(const Period& period) const {
  return run_.session().folder()->path() / "closed" / period.folder;
}

bool Closer::is_closed(const Period& period) const {
  std::error_code counts_as_absent;
  return !run_.record().recall(note_of(period)).empty() || exists(folder_of(period) / closed_marker, counts_as_absent);
}

bool Closer::is_due(const Period& period, absl::Time horizon) const {
  const auto setback = setbacks_.find(period.name);
  if (setback != setbacks_.end() && absl::Now() - setback->second.when < grace_) return false;
  absl::Time latest = std::max(period.end, started_);
  for (const Arrival* photo : period.photos) latest = std::max(latest, photo->came);
  return horizon >= latest + grace_;
}

/// None unless this record closed it.
std::optional<Closer::Closing> Closer::closing_of(const Period& period) {
  const std::string note = run_.record().recall(note_of(period));
  if (note.empty()) return std::nullopt;
  if (const std::size_t space = note.find(' '); space != std::string::npos)
    return Closing{note.substr(0, space), note.substr(space + 1)};

  // A record of format 1 has only the number of photos, and leaves the verdict to the closed folder.
  Closing closing{note, verdicts_in(run_.session().pipeline(), [&](const Source& source) {
                    const Json json = Json::parse(std::ifstream(folder_of(period) / (source.step + ".json")), nullptr,
                                                  /*allow_exceptions=*/false);
                    return json.contains("verdict") && json["verdict"].is_string() ? json["verdict"].get<std::string>()
                                                                                   : "unknown";
                  })};
  remember(period, closing);
  return closing;
}

void Closer::remember(const Period& period, const Closing& closing) {
  run_.record().remember(note_of(period), closing.contents + " " + closing.verdict);
}

Results Closer::summarise(const Period& period, const LotOptions& options) {
  run_.session().begin_lot(options);
  run_.replay_in_time_order(each_once(period));
  return run_.session().finish();
}

/// False if a mail could not be sent.
bool Closer::close(const Period& period, const std::string& earlier_verdict) {
  const Pipeline& pipeline = run_.session().pipeline();
  OutputFolder folder(folder_of(period), pipeline.files());
  folder.notes = &run_.record();
  const Results summaries =
      summarise(period, {.folder = &folder, .period = period.name, .earlier_verdict = earlier_verdict});
  if (!summaries.undelivered.empty()) {
    setbacks_[period.name] = {absl::Now(), summaries.undelivered.size()};
    return false;
  }
  folder.write(closed_marker, "");
  remember(period, {checksum_of_contents(period), verdicts_in(pipeline, summaries)});
  setbacks_.erase(period.name);
  run_.log(LogLevel::info,
           fmt::format("{} {} with {}: {}", earlier_verdict.empty() ? "closed" : "corrected", period.name,
                       counted(each_once(period).size(), "photo"), folder.path().string()));
  return true;
}

/// The closed folder stays what was mailed, unless the verdict is now another.
void Closer::reconsider(const Period& period) {
  const Closing earlier = closing_of(period).value();
  const bool is_as_in_format_1 = earlier.contents == std::to_string(each_once(period).size());
  const LotOptions trial{.period = period.name, .is_open = true, .writes_files = false};
  // A correction that has reached only some must be finished, even if it is no longer one.
  if (!setbacks_.contains(period.name) &&
      (is_as_in_format_1 || verdicts_in(run_.session().pipeline(), summarise(period, trial)) == earlier.verdict)) {
    remember(period, {checksum_of_contents(period), earlier.verdict});
  } else if (close(period, earlier.verdict)) {
    ++run_.metrics().corrections;
  } else {
    return;
  }
  changed_.erase(period.name);
}

void Closer::tell_of_late_photos(const Period& period) {
  std::vector<std::string> late;
  for (const Arrival* photo : period.photos) {
    if (photo->is_new) late.push_back(photo->file.name);
  }
  if (late.empty()) return;
  run_.metrics().late += late.size();
  run_.log(LogLevel::warning,
           fmt::format("{} came after {} had closed; if that changes its verdict, a correction follows", listed(late),
                       period.name));
}

}  // namespace velours::watch
