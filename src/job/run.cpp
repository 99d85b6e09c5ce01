#include "job/run.hpp"

#include <fmt/format.h>

#include "job/status.hpp"

namespace velours::job {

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

Run::Run(const Pipeline& pipeline, const std::filesystem::path& folder, JobOptions given)
    : options(std::move(given)), recipe(recipe_of(pipeline)) {
  if (folder.empty()) throw Error("a job needs a folder");
  expect_replayable(pipeline);
  // Where it can be, the folder is locked first: a second run must not wait for the GPU that the first one fills.
  std::error_code counts_as_absent;
  if (std::filesystem::is_directory(folder, counts_as_absent)) lock_.emplace(folder);
  MemoryOptions memory = options.memory;
  memory.on_move = [this](const MemoryMove& move) { note(move); };
  session_.emplace(pipeline, SessionOptions{options.device, folder, options.log, memory, options.cancelled});
  if (!lock_) lock_.emplace(folder);
  metrics_.emplace(options.metrics_file, session_->folder()->path(), options.log);
  for (const MemoryMove& move : moves_) ++metrics_->memory_moves[move.kind];
  reader_ = PhotoReader(session_->host_budget_bytes());
}

void Run::open_record() {
  OutputFolder& folder = *session_->folder();
  const Registry& registry = session_->pipeline().registry();
  if (options.restart) Record::discard(folder, registry);
  folder.notes = &record_.emplace(folder.path(), registry, Record::Mode::write);
  folder.on_claim([this](const std::string& name) { record_->claim_file(name); });
  if (const Recipe stored = record_->recipe(); !stored.empty() && stored != recipe) {
    throw Error(
        fmt::format("{}: {} changed since these photos were done; begin again with --restart, or choose another folder",
                    folder.path().string(), differences(stored, recipe)));
  }
}

Listed Run::look_up(const PhotoFile& file) const {
  const std::optional<std::string> stamp = reader_.stamp_if_unchanged(file, record_->version(file));
  return {&file, stamp.value_or(""), stamp.has_value()};
}

void Run::begin(std::span<const Listed> photos) {
  record_->begin_run(recipe, photos, session_->device());
  metrics_->waiting = std::ranges::count_if(photos, &Listed::is_to_do);
  write_status(JobState::running);
}

void Run::store(std::span<const Outcome> outcomes, const Usage& usage) {
  record_->store_moves(moves_);
  record_->store(outcomes, usage);
  for (const Outcome& outcome : outcomes) {
    ++(outcome.failure ? metrics_->failed : metrics_->done);
    if (!outcome.failure) metrics_->last_photo = std::time(nullptr);
  }
  metrics_->waiting -= std::min(metrics_->waiting, outcomes.size());
  metrics_->write_if_due();
}

void Run::replay(const Listed& photo) {
  if (photo.failure) return session_->add_failure({photo.file->name, *photo.failure});
  const Outcome outcome = record_->outcome(*photo.file);
  session_->replay(reader_.reopen(*photo.file, outcome.version.checksum), record_->results(outcome));
}

Results Run::finish() {
  Results summaries = session_->finish();
  record_->finish_run(summaries, session_->take_usage(), *session_->folder());
  metrics_->take_summaries(summaries);
  return summaries;
}

void Run::note(const MemoryMove& move) {
  moves_.push_back(move);
  if (metrics_) ++metrics_->memory_moves[move.kind];
  if (options.memory.on_move) options.memory.on_move(move);
}

void Run::note_and_log(const MemoryMove& move) {
  note(move);
  log(LogLevel::warning, move.photo.empty() ? move.message : move.photo + ": " + move.message);
}

JobStatus Run::write_status(std::optional<JobState> state) {
  record_->store_moves(moves_);
  JobStatus status = record_->status();
  status.state = state.value_or(status.state);
  session_->folder()->write(status_file_name, status_json(status));
  metrics_->write();
  return status;
}

void Run::write_status_if_possible() {
  try {
    write_status();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the error that stopped the job is the one to tell
  }
}

void Run::log(LogLevel level, const std::string& message) const {
  if (options.log) options.log(level, message);
}

}  // namespace velours::job
