#include "velours/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include "core/guess_camera.hpp"
#include "core/lost_model.hpp"
#include "core/memory_keeper.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"

namespace velours {
namespace {

bool reads_job_photo(const CheckedStep& step) {
  return std::ranges::any_of(step.wires, [](const auto& port) {
    return std::ranges::any_of(port.second, [](const Wire& wire) { return wire.source.step.empty(); });
  });
}

/// The step's inputs of one scope. `photo` is null for the lot's.
Inputs gather(const CheckedStep& step, const Results& results, const Photo* photo) {
  Inputs inputs;
  for (const Port& port : step.type->schema.inputs) {
    if (port.scope != (photo != nullptr ? Scope::photo : Scope::lot)) continue;
    for (const Wire& wire : step.wires.at(port.name)) {
      const auto found = results.values.find(wire.source);
      const bool is_job_photo = wire.source.step.empty();
      if (!is_job_photo && found == results.values.end()) throw Error("there is no result of " + wire.source.step);
      inputs.values[port.name].push_back(is_job_photo ? Value::of(*photo) : found->second);
    }
  }
  return inputs;
}

/// Whether the other summaries have given all that this one reads of them.
bool has_inputs(const CheckedStep& summary, const Results& lot) {
  const auto is_there = [&](const Wire& wire) { return lot.values.contains(wire.source); };
  return std::ranges::all_of(summary.type->schema.inputs, [&](const Port& port) {
    return port.scope == Scope::photo || std::ranges::all_of(summary.wires.at(port.name), is_there);
  });
}

void deliver(const Registry& registry, const CheckedStep& step, const Inputs& inputs, const Outputs& outputs,
             Results& results) {
  for (const Port& port : step.type->schema.outputs) {
    const auto found = outputs.values.find(port.name);
    if (found == outputs.values.end() || found->second.type() != port.type) {
      throw Error(fmt::format("the step gave no {} for its output \"{}\"", port.type, port.name));
    }
    if (const auto& verify = registry.data_types().at(port.type).verify) {
      Traits claimed = step.traits.at(port.name);
      if (step.type->surely_disjoint) claimed.disjoint = false;
      verify(found->second, claimed, inputs);
    }
    results.values.emplace(Source{step.name, port.name}, found->second);
  }
  for (const std::string& warning : outputs.warnings) results.warnings.push_back(step.name + ": " + warning);
  for (const std::string& lack : outputs.undelivered) {
    results.warnings.push_back(results.undelivered.emplace_back(step.name + ": " + lack));
  }
}

/// In their order. Without a folder, those that only write files are left out unless another one reads them.
std::vector<const CheckedStep*> summaries_of(const Pipeline& pipeline, bool has_folder) {
  std::vector<const CheckedStep*> summaries;
  std::set<std::string_view> read;
  for (const CheckedStep& step : std::views::reverse(pipeline.steps())) {
    if (step.type->scope != Scope::lot) continue;
    if (step.type->schema.only_writes_files && !has_folder && !read.contains(step.name)) continue;
    summaries.insert(summaries.begin(), &step);
    for (const auto& [port, wires] : step.wires) {
      for (const Wire& wire : wires) read.insert(wire.source.step);
    }
  }
  return summaries;
}

/// Runs `work`. What it throws becomes a `Failure` that starts with `prefix`, unless the machine is to blame.
template <class Failure>
void blaming(const std::string& prefix, const auto& work) {
  try {
    work();
  } catch (const OutOfGpuMemory& error) {
    throw OutOfGpuMemory(prefix + error.what());
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(prefix + error.what());
  } catch (const GpuError& error) {
    throw GpuError(prefix + error.what());
  } catch (const LostModel& error) {
    throw LostModel(prefix + error.what());
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(prefix + "there is not enough memory");
  } catch (const std::exception& error) {
    throw Failure(prefix + error.what());
  }
}

Capture capture_of(const Photo& photo) { return {photo.size(), photo.camera_time(), photo.camera_model()}; }

template <class B>
struct Working {
  const CheckedStep* step;
  std::unique_ptr<B> body;

  explicit Working(const CheckedStep& checked) : step(&checked), body(static_cast<B*>(checked.make_body().release())) {}
};

}  // namespace

class Session::State {
 public:
  State(Pipeline checked, const SessionOptions& options)
      : pipeline(std::move(checked)), keeper(pipeline, options), log_(options.log) {
    for (const std::string& warning : pipeline.warnings()) log(LogLevel::warning, {}, warning);
    for (const CheckedStep& step : pipeline.steps()) {
      if (step.type->scope != Scope::photo) continue;
      timed<Error>(step, [&] {
        auto& worker = keeper.workers.emplace_back(&step, Working<PhotoStep>(step).body);
        Inputs none;
        keeper.run(&worker, none, [&] { worker.body->open(none.resources); });
      });
    }
    if (!options.folder.empty()) folder = std::make_unique<OutputFolder>(options.folder, pipeline.files());
    summaries_ = summaries_of(pipeline, folder != nullptr);
  }

  Results analyse(const Photo& photo, std::span<const Photo> upcoming) {
    keeper.begin_photo(photo);
    const std::string first_device = keeper.device();
    try {
      return run_steps(photo, upcoming);
    } catch (const GpuError&) {
      if (keeper.device() == first_device) throw;
    }
    return run_steps(photo, {});  // the earlier steps' masks were lost with the GPU
  }

  Results run_steps(const Photo& photo, std::span<const Photo> upcoming) {
    // An unreadable photo fails even if no step looks at its pixels.
    Inputs none;
    blaming<PhotoError>("", [&] { keeper.run(nullptr, none, [&] { std::ignore = photo.size(); }); });
    Results results;
    results.capture = capture_of(photo);
    for (auto& worker : keeper.workers) {
      timed<PhotoError>(*worker.step, [&] {
        Inputs inputs = gather(*worker.step, results, &photo);
        if (reads_job_photo(*worker.step)) inputs.resources.upcoming = upcoming;
        Outputs outputs;
        keeper.run(&worker, inputs, [&] { worker.body->run(inputs, outputs = {}); });
        deliver(pipeline.registry(), *worker.step, inputs, outputs, results);
      });
    }
    blaming<PhotoError>("",
                        [&] { keeper.run(nullptr, none, [&] { results.look = look_of(photo, none.resources.gpu); }); });
    return results;
  }

  /// Null if no summary reads it.
  [[nodiscard]] std::shared_ptr<const Look> look_of(const Photo& photo, Gpu* gpu) const {
    for (const CheckedStep* step : summaries_) {
      if (const auto measure = step->type->measure_look) return std::make_shared<Look>(measure(photo, gpu));
    }
    return nullptr;
  }

  enum class Arrival { processed, replayed, departed };

  /// A summary that fails has half a photo in it, so it leaves the lot. The others get the photo all the same.
  void add(const Photo& given, const Results& results, Arrival arrival) {
    OpenLot& open = open_lot();
    std::shared_ptr<const Look> look = results.look;
    Capture capture = results.capture;
    if (!look && arrival == Arrival::departed) look = std::make_shared<Look>();
    try {
      // The summary that reads a look may be newer than the stored results.
      if (!look) blaming<Error>("", [&] { look = look_of(given, nullptr); });
      if (look && !results.look && arrival != Arrival::departed) capture = capture_of(given);
    } catch (const Error& error) {
      add_failure({given.name(), error.what()});
      throw;
    }
    const Photo photo = given.with_info(open.locate(given.info(), capture));

    std::exception_ptr first_failure;
    for (auto& working : open.summaries) {
      if (!working.body) continue;
      try {
        timed<Error>(*working.step, [&] {
          Inputs inputs = gather(*working.step, results, &photo);
          inputs.replayed = arrival != Arrival::processed;
          inputs.look = look.get();
          arrival == Arrival::departed ? working.body->add_departed(inputs) : working.body->add(inputs);
        });
      } catch (const Error&) {
        working.body.reset();
        if (!first_failure) first_failure = std::current_exception();
      }
    }
    if (arrival != Arrival::departed) open.count(photo.info());
    if (first_failure) std::rethrow_exception(first_failure);
  }

  bool alert(const Alert& alert, OutputFolder& place) {
    bool is_delivered = true;
    for (const CheckedStep* step : summaries_) {
      Outputs outputs;
      blaming<Error>(step->name + ": ", [&] { Working<Summary>(*step).body->alert(alert, place, outputs); });
      for (const auto* lines : {&outputs.warnings, &outputs.undelivered}) {
        for (const std::string& line : *lines) log(LogLevel::warning, {}, step->name + ": " + line);
      }
      is_delivered &= outputs.undelivered.empty();
    }
    return is_delivered;
  }

  Results process(const Photo& given, std::span<const Photo> upcoming) {
    const Photo photo = named(given);
    Results results;
    try {
      results = analyse(photo, upcoming);
      keeper.end_photo(upcoming);
    } catch (const Error& error) {
      keeper.end_photo({});
      add_failure({photo.name(), error.what()});
      throw;
    }
    add(photo, results, Arrival::processed);
    for (const std::string& warning : results.warnings) log(LogLevel::warning, photo.name(), warning);
    log(LogLevel::debug, photo.name(), "done");
    return results;
  }

  /// A photo without a name gets its number in the lot.
  Photo named(const Photo& photo) {
    const Lot& lot = open_lot().lot;
    if (!photo.name().empty()) return photo;
    PhotoInfo info = photo.info();
    info.name = fmt::format("frame {}", lot.done + lot.failed.size() + 1);
    return photo.with_info(std::move(info));
  }

  void add_failure(FailedPhoto photo) {
    Lot& lot = open_lot().lot;
    lot.done_before_failure.push_back(lot.done);
    const auto& [name, reason] = lot.failed.emplace_back(std::move(photo));
    log(LogLevel::warning, name, reason);
  }

  void log(LogLevel level, const std::string& photo, const std::string& message) const {
    if (log_) log_(level, photo.empty() ? message : photo + ": " + message);
  }

  Results finish() {
    OpenLot ending = std::move(open_lot());
    open_.reset();
    if (ending.locator && ending.span) {
      ending.lot.working_hours = ending.locator->working_hours(*ending.span, !ending.lot.period.empty());
    }
    Results results;
    for (const auto& working : ending.summaries) {
      if (!working.body || !has_inputs(*working.step, results)) {
        results.warnings.push_back(working.step->name +
                                   ": left out, as it or a summary that it reads failed on a photo");
        continue;
      }
      timed<Error>(*working.step, [&] {
        Outputs outputs;
        const Inputs inputs = gather(*working.step, results, nullptr);
        working.body->finish(inputs, ending.lot, outputs);
        deliver(pipeline.registry(), *working.step, inputs, outputs, results);
      });
    }
    for (const std::string& warning : results.warnings) log(LogLevel::warning, {}, warning);
    return results;
  }

  void begin_lot(const LotOptions& options) {
    open_.reset();
    OpenLot fresh{.lot = {.failed = {},
                          .period = options.period,
                          .is_open = options.is_open,
                          .earlier_verdict = options.earlier_verdict,
                          .expected_cameras = options.expected_cameras}};
    if (const auto& new_locator = pipeline.registry().new_locator) fresh.locator = new_locator(pipeline);
    OutputFolder* place = !options.writes_files ? nullptr : options.folder != nullptr ? options.folder : folder.get();
    for (const CheckedStep* step : options.writes_files ? summaries_ : summaries_of(pipeline, false)) {
      const Schema& schema = step->type->schema;
      if (!options.period.empty() && schema.only_writes_files && schema.outputs.empty()) continue;
      timed<Error>(*step, [&] { fresh.summaries.emplace_back(*step).body->begin(place); });
    }
    open_ = std::move(fresh);
  }

  void start_over() {
    open_.reset();
    // Loading the only model again would take more than keeping it.
    if (pipeline.model_count() > 1) keeper.unload_models(nullptr, false);
  }

  const Pipeline pipeline;
  MemoryKeeper keeper;
  std::unique_ptr<OutputFolder> folder;
  Usage usage;

 private:
  struct OpenLot {
    Lot lot;
    std::vector<Working<Summary>> summaries = {};
    std::unique_ptr<PhotoLocator> locator = {};
    std::optional<TimeSpan> span = {};  // from the first photo to the last

    [[nodiscard]] PhotoInfo locate(PhotoInfo photo, const Capture& capture) const {
      if (locator) locator->locate(photo, capture);
      guess_camera(photo, capture);
      return photo;
    }

    void count(const PhotoInfo& photo) {
      ++lot.done;
      if (!photo.time) return;
      const TimeSpan before = span.value_or(TimeSpan{*photo.time, *photo.time});
      span = {std::min(before.start, *photo.time), std::max(before.end, *photo.time)};
    }
  };

  OpenLot& open_lot() {
    if (!open_) begin_lot({});
    return *open_;
  }

  template <class Failure>
  void timed(const CheckedStep& step, const auto& work) {
    const Stopwatch stopwatch(usage[step.name]);
    blaming<Failure>(step.name + ": ", work);
  }

  Logger log_;
  std::vector<const CheckedStep*> summaries_;
  std::optional<OpenLot> open_;
};

Session::Session(Pipeline pipeline, const SessionOptions& options)
    : state_(std::make_unique<State>(std::move(pipeline), options)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Results Session::process(const Photo& photo, std::span<const Photo> upcoming) {
  return state_->process(photo, upcoming);
}

void Session::replay(const Photo& photo, const Results& results) {
  state_->add(state_->named(photo), results, State::Arrival::replayed);
}

void Session::replay_departed(const Photo& photo, const Results& results) {
  state_->add(photo, results, State::Arrival::departed);
}

bool Session::alert(const Alert& alert, OutputFolder& folder) { return state_->alert(alert, folder); }

void Session::add_failure(FailedPhoto photo) { state_->add_failure(std::move(photo)); }

Results Session::finish() { return state_->finish(); }

void Session::begin_lot(const LotOptions& options) { state_->begin_lot(options); }

void Session::start_over() { state_->start_over(); }

const Pipeline& Session::pipeline() const { return state_->pipeline; }

const std::string& Session::device() const { return state_->keeper.device(); }

OutputFolder* Session::folder() const { return state_->folder.get(); }

Usage Session::take_usage() { return std::exchange(state_->usage, {}); }

MemoryReport Session::memory_report() const { return state_->keeper.report(); }

std::optional<std::int64_t> Session::host_budget_bytes() const { return state_->keeper.budget(false); }

std::int64_t Session::spare_host_bytes() const { return state_->keeper.spare_host_bytes(); }

}  // namespace velours
