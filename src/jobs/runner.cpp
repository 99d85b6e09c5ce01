#include "jobs/runner.hpp"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include "base/files.hpp"
#include "engine/guess_camera.hpp"
#include "jobs/courier.hpp"
#include "jobs/history.hpp"
#include "jobs/kept_pipeline.hpp"
#include "jobs/moved_crops.hpp"
#include "jobs/status.hpp"
#include "quality/statistics/accuracy.hpp"
#include "quality/time/requested_lots.hpp"
#include "quality/time/zone.hpp"
#include "steps/precision.hpp"

namespace velours::job {
namespace {

PhotoInfo date(timing::Dater& dater, const PhotoFile& file, const Record::Entry& entry) {
  PhotoInfo info{file.name, file.path, entry.arrival ? entry.arrival : file.time};
  if (entry.arrival) info.time_doubt = TimeDoubt::wrong_clock;
  dater.locate(info, entry.capture.camera_time);
  return info;
}

/// What `velours evaluate` left in the job's folder, if it is of this recipe's final result.
std::filesystem::path own_evaluation(const std::filesystem::path& folder, const Recipe& recipe) {
  const std::filesystem::path file = folder / evaluation_file_name;
  if (!exists(file)) return {};
  try {
    return read_accuracy(file).recipe == recipe_checksum(recipe) ? absolute(file) : "";
  } catch (const NoAccuracy&) {
    return {};
  } catch (const Error& error) {
    // Without it, a model that is known to be weak could pass the lot.
    throw Error(file.string() + ": " + error.what() + "; remove the file, and evaluate again");
  }
}

}  // namespace

void expect_replayable(const Pipeline& pipeline) {
  for (const CheckedStep& step : pipeline.steps()) {
    if (step.type->scope == Scope::photo) continue;
    for (const Port& port : step.type->schema.inputs) {
      if (port.scope != Scope::photo || pipeline.registry().data_types().at(port.type).save) continue;
      for (const Wire& wire : step.wires.at(port.name)) {
        const auto source = std::ranges::find(pipeline.steps(), wire.source.step, &CheckedStep::name);
        if (source == pipeline.steps().end() || source->type->scope == Scope::sequence) continue;
        throw Error(fmt::format("{}: a job must store what this step reads, and the type {} has no save and load",
                                step.name, port.type));
      }
    }
  }
}

Runner::Runner(const Pipeline& pipeline, const std::filesystem::path& folder, JobOptions given)
    : options(std::move(given)), recipe(recipe_of(pipeline)), timetable_(timing::Timetable::of(pipeline)) {
  if (folder.empty()) throw Error("a job needs a folder");
  expect_replayable(pipeline);
  // Where it can be, the folder is locked first: a second run must not wait for the GPU that the first one fills.
  std::error_code counts_as_absent;
  if (std::filesystem::is_directory(folder, counts_as_absent)) lock_.emplace(folder);
  const std::filesystem::path requested_lots = absolute(folder) / timing::requested_lots_name;
  timetable_.take_requests_from(requested_lots);
  MemoryOptions memory = options.memory;
  memory.on_move = [this](const MemoryMove& move) {
    note(move);
    const bool changes_device = move.kind == MemoryMove::Kind::to_cpu || move.kind == MemoryMove::Kind::to_gpu;
    if (changes_device && record_) record_->set_device(session_->device());
  };
  const Logger unless_quiet = [this](LogLevel level, const std::string& message) {
    if (!is_quiet_) log(level, message);
  };
  session_.emplace(pipeline,
                   SessionOptions{options.device, folder, unless_quiet, memory, options.cancelled,
                                  /*feeds_other_sessions=*/false, own_evaluation(folder, recipe), requested_lots});
  if (!lock_) lock_.emplace(folder);
  metrics_.emplace(options.metrics_file, session_->folder()->path(), options.log);
  for (const MemoryMove& move : moves_) ++metrics_->memory_moves[move.kind];
  reader_ = PhotoReader(*session_);
}

void Runner::open_record() {
  OutputFolder& folder = *session_->folder();
  const Registry& registry = session_->pipeline().registry();
  if (options.restart) {
    try {
      Record earlier(folder.path(), registry, Record::Mode::write);
      correct_moved_crops(folder.path(), earlier);
    } catch (const DamagedDatabase&) {  // NOLINT(bugprone-empty-catch): it no longer tells which crops were moved
    }
    Record::discard(folder, registry);
  }
  folder.notes = &record_.emplace(folder.path(), registry, Record::Mode::write);
  folder.on_claim([this](const std::string& name) { record_->claim_file(name); });
  if (const Recipe stored = record_->recipe(); !stored.empty() && stored != recipe) {
    throw Error(
        fmt::format("{}: {} changed since these photos were done; begin again with --restart, or choose another folder",
                    folder.path().string(), differences(stored, recipe)));
  }
  read_review();
  const std::optional<ReviewedObjects> objects = ReviewedObjects::of(session_->pipeline());
  std::string learnt;
  for (const CheckedStep& step : session_->pipeline().steps()) {
    for (const std::string& checksum : step.own_traits.value<Names>(steps::trained_on_trait)) learnt += checksum + " ";
  }
  record_->transaction([&] {
    record_->remember(ReviewedObjects::note_key, objects ? objects->note() : "");
    record_->remember(Record::trained_on, learnt);
    record_->remember(Record::pipeline, yaml_to_keep(session_->pipeline()));
    record_->remember(Record::takes_requests, timetable_.takes_requests ? "yes" : "");
    record_->remember(Record::zone, name_of(timetable_.calendar.zone()));
  });
}

bool Runner::read_review() {
  const Pipeline& pipeline = session_->pipeline();
  const std::filesystem::path& folder = session_->folder()->path();
  crop_warnings_ = correct_moved_crops(folder, *record_);
  if (!has_new_review()) return false;
  const std::string stamp = ReviewFile::stamp(folder);
  review_revision_ = ReviewFile::revision(folder);  // first, so that the figures never claim work that they lack
  if (const auto objects = ReviewedObjects::of(pipeline))
    reviewer_ = Reviewer(folder, *record_, *objects, recipe, Reviewer::audits_of(pipeline));
  reviewer_.remember_audits(folder);
  review_stamp_ = stamp;
  return true;
}

bool Runner::has_new_review() const { return review_stamp_ != ReviewFile::stamp(session_->folder()->path()); }

void Runner::note_review_taken() {
  if (record_->recall(Record::review_taken) != review_revision_)
    record_->remember(Record::review_taken, review_revision_);
}

Listed Runner::look_up(const PhotoFile& file) const {
  const std::optional<std::string> stamp = reader_.stamp_if_unchanged(file, record_->version(file));
  return {&file, stamp.value_or(""), stamp.has_value()};
}

std::optional<std::string> Runner::follow_move(const PhotoFile& file,
                                               const std::function<bool(const std::string&)>& has_left) {
  const std::string start = PhotoReader::start_of_stamp(file);
  if (start.empty() || !record_->entry(file).version.checksum.empty() || !record_->has_stamp_like(start))
    return std::nullopt;
  for (const PhotoFile& twin : record_->photos_with(reader_.present_version(file).checksum, file.name)) {
    const std::optional<Time> ours = locate(file, {}).time;
    const std::optional<Time> theirs = locate(twin, {}).time;
    if (!has_left(twin.path) || (ours && theirs && ours != theirs)) continue;
    record_->move(twin, file);
    return twin.path;
  }
  return std::nullopt;
}

PhotoInfo Runner::locate(const PhotoFile& file, const Record::Entry& entry) const {
  timing::Dater dater = timetable_.dater();
  PhotoInfo info = date(dater, file, entry);
  guess_camera(info, entry.capture);
  return info;
}

/// Other contents at another time. At the same time, they are that photo mended.
bool Runner::is_another_photo(const PhotoFile& file, const StoredResult& result) const {
  const Record::Entry earlier = record_->entry(file);
  const std::optional<Time> before = locate(file, earlier).time;
  const std::optional<Time> now = locate(file, {.capture = result.capture, .arrival = result.arrival}).time;
  if (before && now) return before != now;
  // One that failed is most often mended by its next upload.
  return is_watch && !earlier.version.checksum.empty() &&
         written_second_in(earlier.version.stamp) != written_second_in(result.version.stamp);
}

void Runner::begin(std::span<const Listed> photos) {
  record_->begin_run(recipe, photos, session_->device(), is_watch);
  metrics_->waiting = std::ranges::count_if(photos, &Listed::is_to_do);
  write_status(JobState::running);
}

std::vector<PhotoFile> Runner::store(std::span<const StoredResult> stored_results, const Usage& usage) {
  record_->store_moves(moves_);
  std::vector<PhotoFile> replaced =
      record_->store(stored_results, usage, std::bind_front(&Runner::is_another_photo, this));
  for (const StoredResult& result : stored_results) {
    ++(result.failure ? metrics_->failed : metrics_->done);
    if (!result.failure) metrics_->last_photo = std::time(nullptr);
  }
  metrics_->waiting -= std::min(metrics_->waiting, stored_results.size());
  metrics_->write_if_due();
  return replaced;
}

void Runner::replay(const Listed& photo) { replay({&photo, photo.file->time}); }

void Runner::replay(const Dated& dated) {
  const PhotoFile& file = *dated.photo->file;
  if (!dated.photo->done)
    return session_->add_failure({file.name, dated.photo->failure.value_or(record_->failure(file))});
  const StoredResult result = record_->stored_result(file);
  PhotoInfo info{.name = file.name, .file = file.path, .time = dated.time, .time_doubt = dated.doubt};
  Results results = record_->results(result);
  reviewer_.review(result.version.checksum, info, results);
  session_->replay(reader_.reopen(file, result.version.checksum).with_info(info), results);
}

/// The undated come last. One that failed without a time stays behind the photo whose name comes before its own.
std::vector<Runner::Dated> Runner::in_time_order(std::span<const Listed> photos) const {
  timing::Dater dater = timetable_.dater();
  std::vector<Dated> dated;
  dated.reserve(photos.size());
  for (const Listed& photo : photos) {
    const PhotoInfo info = date(dater, *photo.file, photo.done ? record_->entry(*photo.file) : Record::Entry());
    const std::optional<Time> neighbours = dated.empty() ? Time::min() : dated.back().time;
    dated.push_back({&photo, photo.done || info.time ? info.time : neighbours, info.time_doubt});
  }
  std::ranges::stable_sort(dated, {}, [](const Dated& one) { return one.time.value_or(Time::max()); });
  return dated;
}

bool Runner::is_in_time_order(std::span<const Listed> photos) const {
  const std::vector<Dated> dated = in_time_order(photos);
  // Only the record knows of a wrong clock.
  return std::ranges::is_sorted(dated, {}, &Dated::photo) &&
         std::ranges::count(dated, TimeDoubt::wrong_clock, &Dated::doubt) == 0;
}

void Runner::replay_in_time_order(std::span<const Listed> photos) {
  for (const Dated& dated : in_time_order(photos)) replay(dated);
}

void Runner::redo_lot_in_time_order(std::span<const Listed> photos) {
  record_->forget_claims();
  session_->begin_lot();
  quietly([&] { replay_in_time_order(photos); });
}

void Runner::quietly(const std::function<void()>& work) {
  const absl::Cleanup speak_again = [&, was_quiet = std::exchange(is_quiet_, true)] { is_quiet_ = was_quiet; };
  work();
}

void Runner::in_lot(std::shared_ptr<OpenLot>& lot, const std::function<void()>& work) {
  session_->swap_lot(lot);
  const absl::Cleanup swap_back = [&] { session_->swap_lot(lot); };
  work();
}

void Runner::replay_departed(const PhotoFile& file) {
  const StoredResult result = record_->stored_result(file);
  PhotoInfo info = locate(file, {.capture = result.capture, .arrival = result.arrival});
  Results results = record_->results(result);
  reviewer_.review(result.version.checksum, info, results);
  session_->replay_departed(reader_.reopen(file, result.version.checksum).with_info(info), results);
}

Results Runner::finish() {
  Results summaries = session_->finish();
  for (const std::string& sentence : Courier(session_->pipeline(), *record_, {}).drain()) {
    summaries.warnings.push_back(summaries.undelivered.emplace_back(sentence));
    log(LogLevel::warning, sentence);
  }
  record_->transaction([&] {
    History(*record_).keep_batch(summaries);
    note_review_taken();
    keep_summaries(summaries);
  });
  return summaries;
}

Results Runner::finish_so_far() {
  Results summaries = session_->finish_so_far();
  keep_summaries(summaries);
  return summaries;
}

void Runner::keep_summaries(Results& summaries) {
  std::ranges::copy(crop_warnings_, std::back_inserter(summaries.warnings));
  std::ranges::copy(reviewer_.warnings, std::back_inserter(summaries.warnings));
  record_->finish_run(summaries, session_->take_usage(), *session_->folder());
  metrics_->take_summaries(summaries);
}

bool Runner::alert(const Alert& alert) {
  OutputFolder folder(session_->folder()->path() / "alerts");
  folder.notes = &*record_;
  return session_->alert(alert, folder);
}

void Runner::note(const MemoryMove& move) {
  moves_.push_back(move);
  if (metrics_) ++metrics_->memory_moves[move.kind];
  if (options.memory.on_move) options.memory.on_move(move);
}

void Runner::note_and_log(const MemoryMove& move) {
  note(move);
  log(LogLevel::warning, move.photo.empty() ? move.message : move.photo + ": " + move.message);
}

JobStatus Runner::write_status(std::optional<JobState> state) {
  record_->store_moves(moves_);
  JobStatus status = record_->status();
  status.state = state.value_or(status.state);
  session_->folder()->write(status_file_name, status_json(status));
  metrics_->write();
  return status;
}

void Runner::write_status_if_possible() {
  try {
    write_status();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the error that stopped the job is the one to tell
  }
}

void Runner::log(LogLevel level, const std::string& message) const {
  if (options.log) options.log(level, message);
}

}  // namespace velours::job
