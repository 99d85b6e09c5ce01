#include "velours/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "engine/memory_keeper.hpp"
#include "engine/open_lot.hpp"

namespace velours {
namespace {

bool reads_job_photo(const CheckedStep& step) {
  return std::ranges::any_of(step.wires, [](const auto& port) {
    return std::ranges::count(port.second, Source{{}, Photo::type_name}, &Wire::source) > 0;
  });
}

}  // namespace

class Session::State {
 public:
  State(Pipeline checked, const SessionOptions& options)
      : pipeline(std::move(checked)),
        keeper(pipeline, options),
        log_(options.log),
        feeds_other_sessions_(options.feeds_other_sessions),
        evaluation_file_(options.evaluation_file),
        requested_lots_file_(options.requested_lots_file) {
    for (const std::string& warning : pipeline.warnings()) log(LogLevel::warning, {}, warning);
    for (const CheckedStep& step : pipeline.steps()) {
      if (step.type->scope == Scope::sequence) later_steps_.push_back(&step);
      if (step.type->scope != Scope::photo) continue;
      timed<Error>(step, usage, [&] {
        auto& state = keeper.steps.emplace_back(&step, body_of<PhotoStep>(step));
        Inputs none;
        keeper.run(&state, none, [&] { state.body->open(none.resources); });
      });
    }
    if (!options.folder.empty()) folder = std::make_unique<OutputFolder>(options.folder, pipeline.files());
    std::ranges::copy(summaries_of(pipeline, /*has_folder=*/true), std::back_inserter(later_steps_));
  }

  Results process(const Photo& given, std::span<const Photo> upcoming) {
    const Photo photo = named(at_stated_depth(given));
    std::vector<Photo> restated;
    if (pipeline.bit_depth() != 0) {
      // A host may name all the rest of its lot.
      constexpr std::size_t most_of_use = 16;
      for (const Photo& next : upcoming | std::views::take(most_of_use)) restated.push_back(at_stated_depth(next));
      upcoming = restated;
    }
    Results results;
    try {
      results = analyse(photo, upcoming);
      keeper.end_photo(upcoming);
    } catch (const Error& error) {
      keeper.end_photo({});
      add_failure({photo.name(), error.what()});
      throw;
    }
    open_lot().add(photo, results, OpenLot::Arrival::processed);
    for (const std::string& warning : results.warnings) log(LogLevel::warning, photo.name(), warning);
    log(LogLevel::debug, photo.name(), "done");
    return results;
  }

  void replay(const Photo& photo, Results results) {
    try {
      // A step may be newer than the stored results.
      for (const CheckedStep* step : later_steps_) {
        for (const DataType* type : missing_from_photo(pipeline.registry(), *step, results, /*replayed=*/true)) {
          blaming<Error>("", [&] { results.values.emplace(source_of(*type), type->from_photo(photo, {})); });
          results.capture = capture_of(photo);
        }
      }
    } catch (const Error& error) {
      add_failure({photo.name(), error.what()});
      throw;
    }
    try {
      open_lot().add(photo, results, OpenLot::Arrival::replayed);
    } catch (const LostPixels& lost) {
      add_failure({photo.name(), lost.what()});
    }
  }

  bool alert(const Alert& alert, OutputFolder& place) const {
    bool is_delivered = true;
    for (const CheckedStep* step : summaries_of(pipeline, folder != nullptr)) {
      Outputs outputs;
      blaming<Error>(step->name + ": ", [&] { body_of<Summary>(*step)->alert(alert, place, outputs); });
      for (const auto* lines : {&outputs.warnings, &outputs.undelivered}) {
        for (const std::string& line : *lines) log(LogLevel::warning, {}, step->name + ": " + line);
      }
      is_delivered &= outputs.undelivered.empty();
    }
    return is_delivered;
  }

  [[nodiscard]] Photo at_stated_depth(const Photo& photo) const {
    return pipeline.bit_depth() == 0 ? photo : photo.with_bit_depth(pipeline.bit_depth());
  }

  /// A photo without a name gets its number in the lot.
  Photo named(const Photo& photo) {
    const Lot& so_far = open_lot().lot();
    if (!photo.name().empty()) return photo;
    PhotoInfo info = photo.info();
    info.name = fmt::format("frame {}", so_far.done + so_far.failed.size() + 1);
    return photo.with_info(std::move(info));
  }

  void add_failure(FailedPhoto photo) {
    open_lot().add_failure(std::move(photo));
    const auto& [name, reason] = open_lot().lot().failed.back();
    log(LogLevel::warning, name, reason);
  }

  Results finish(bool goes_on) {
    open_lot();
    // A summary that throws is left half finished, so its lot ends in any case.
    const std::shared_ptr<OpenLot> ending = std::exchange(lot, nullptr);
    Results results = ending->finish(evaluation_file_, requested_lots_file_);
    if (goes_on && ending->can_go_on()) lot = ending;
    for (const std::string& warning : results.warnings) log(LogLevel::warning, {}, warning);
    return results;
  }

  void begin_lot(const LotOptions& options) {
    OutputFolder* place = !options.writes_files ? nullptr : options.folder != nullptr ? options.folder : folder.get();
    lot.reset();  // it may have the same files open
    lot = std::make_shared<OpenLot>(pipeline, options, place, usage);
  }

  OpenLot& open_lot() {
    if (!lot) begin_lot({});
    return *lot;
  }

  void start_over() {
    lot.reset();
    // Loading the only model again would take more than keeping it.
    if (pipeline.model_count() > 1) keeper.unload_models(nullptr, false);
  }

  const Pipeline pipeline;
  MemoryKeeper keeper;
  std::unique_ptr<OutputFolder> folder;
  Usage usage;
  std::shared_ptr<OpenLot> lot;

 private:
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
    const auto derive = [&](const DataType& type) {
      blaming<PhotoError>("", [&] {
        keeper.run(nullptr, none,
                   [&] { results.values.emplace(source_of(type), type.from_photo(photo, none.resources)); });
      });
    };
    const auto derive_for = [&](const CheckedStep& step) {
      for (const DataType* type : missing_from_photo(pipeline.registry(), step, results)) derive(*type);
    };

    for (auto& state : keeper.steps) {
      derive_for(*state.step);
      timed<PhotoError>(*state.step, usage, [&] {
        Inputs inputs = gather(*state.step, results, &photo);
        if (reads_job_photo(*state.step)) inputs.resources.upcoming = upcoming;
        Outputs outputs;
        keeper.run(&state, inputs, [&] { state.body->run(inputs, outputs = {}); });
        deliver(pipeline.registry(), *state.step, inputs, outputs, results);
      });
    }
    for (const CheckedStep* step : later_steps_) derive_for(*step);
    for (const auto& [name, type] : pipeline.registry().data_types()) {
      if (feeds_other_sessions_ && type.from_photo && !results.values.contains(source_of(type))) derive(type);
    }
    return results;
  }

  void log(LogLevel level, const std::string& photo, const std::string& message) const {
    if (log_) log_(level, photo.empty() ? message : photo + ": " + message);
  }

  Logger log_;
  bool feeds_other_sessions_;
  std::filesystem::path evaluation_file_;
  std::filesystem::path requested_lots_file_;
  std::vector<const CheckedStep*> later_steps_;  // those in sequence, and the summaries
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
  state_->replay(state_->named(state_->at_stated_depth(photo)), results);
}

void Session::replay_departed(const Photo& photo, const Results& results) {
  Results own = results;
  state_->open_lot().add(photo, own, OpenLot::Arrival::departed);
}

bool Session::alert(const Alert& alert, OutputFolder& folder) { return state_->alert(alert, folder); }

void Session::add_failure(FailedPhoto photo) { state_->add_failure(std::move(photo)); }

Results Session::finish() { return state_->finish(/*goes_on=*/false); }

Results Session::finish_so_far() { return state_->finish(/*goes_on=*/true); }

void Session::swap_lot(std::shared_ptr<OpenLot>& other) { state_->lot.swap(other); }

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
