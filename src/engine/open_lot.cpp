#include "engine/open_lot.hpp"

#include <algorithm>
#include <ranges>

#include "engine/guess_camera.hpp"
#include "engine/model_companions.hpp"

namespace velours {
namespace {

/// Whether the other summaries have given all that this one reads of them.
bool has_inputs(const CheckedStep& summary, const Results& lot) {
  const auto is_there = [&](const Wire& wire) { return lot.values.contains(wire.source); };
  return std::ranges::all_of(summary.type->schema.inputs, [&](const Port& port) {
    return port.scope == Scope::photo || std::ranges::all_of(summary.wires.at(port.name), is_there);
  });
}

std::vector<ModelUsed> models_of(const Pipeline& pipeline) {
  std::vector<ModelUsed> models;
  for (const CheckedStep& step : pipeline.steps()) {
    if (!step.own_traits.has(Pipeline::model_trait)) continue;
    ModelUsed& model = models.emplace_back(step.own_traits.value<ModelUsed>(Pipeline::model_trait));
    const std::filesystem::path file = model.file;
    const auto& checksum_of = pipeline.registry().checksum_of_model;
    const auto companions = step.own_traits.value<ModelCompanions>(ModelCompanions::trait_name);
    if (checksum_of && pipeline.is_as_checked(file) && companions.are_unchanged())
      model.checksum = checksum_of(file) + companions.checksums(checksum_of);
    model.file = file.filename();
  }
  return models;
}

}  // namespace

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

OpenLot::OpenLot(const Pipeline& pipeline, const LotOptions& options, OutputFolder* folder, Usage& usage)
    : pipeline_(pipeline),
      usage_(usage),
      lot_{.failed = {},
           .period = options.period,
           .is_open = options.is_open,
           .earlier_verdict = options.earlier_verdict,
           .expected_cameras = options.expected_cameras,
           .open_period = options.open_period,
           .facts = options.facts},
      runs_sequences_(!options.summaries || !options.summaries->empty()),
      sequences_(pipeline, usage) {
  if (const auto& new_locator = pipeline.registry().new_locator) locator_ = new_locator(pipeline);
  for (const CheckedStep* step : summaries_of(pipeline, folder != nullptr)) {
    const Schema& schema = step->type->schema;
    if (!options.period.empty() && schema.only_writes_files && schema.outputs.empty()) continue;
    if (options.summaries && std::ranges::count(*options.summaries, step->name) == 0) continue;
    timed<Error>(*step, usage, [&] {
      summaries_.push_back({step, body_of<Summary>(*step)});
      summaries_.back().body->begin(folder);
    });
  }
}

void OpenLot::add(const Photo& given, Results& results, Arrival arrival) {
  PhotoInfo info = given.info();
  if (locator_) locator_->locate(info, results.capture);
  guess_camera(info, results.capture);
  const Photo photo = given.with_info(std::move(info));

  const bool replayed = arrival != Arrival::processed;
  const bool has_departed = arrival == Arrival::departed;
  drop_sequence_outputs(pipeline_, results);
  if (has_departed) sequences_.add_departed(photo, results);
  std::exception_ptr first_failure =
      has_departed || !runs_sequences_ ? nullptr : sequences_.advance(photo, results, replayed);
  for (OpenSummary& summary : summaries_) {
    if (!summary.body) continue;
    try {
      timed<Error>(*summary.step, usage_, [&] {
        Inputs inputs = gather(*summary.step, results, &photo, /*may_lack=*/has_departed);
        inputs.replayed = replayed;
        inputs.shared = &shared_;
        inputs.photo_size = results.capture.size;
        has_departed ? summary.body->add_departed(inputs) : summary.body->add(inputs);
      });
    } catch (const Error&) {
      summary.body.reset();
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (!has_departed) count(photo.info());
  if (first_failure) std::rethrow_exception(first_failure);
}

void OpenLot::add_failure(FailedPhoto photo) {
  lot_.done_before_failure.push_back(lot_.done);
  lot_.failed.push_back(std::move(photo));
}

bool OpenLot::can_go_on() const {
  return lot_.is_open && std::ranges::all_of(summaries_, [](const OpenSummary& summary) {
           return summary.step->type->schema.finishes_repeatedly;
         });
}

Results OpenLot::finish(const std::filesystem::path& evaluation_file,
                        const std::filesystem::path& requested_lots_file) {
  lot_.models = models_of(pipeline_);
  lot_.evaluation_file = evaluation_file;
  lot_.requested_lots_file = requested_lots_file;
  if (locator_ && span_) lot_.working_hours = locator_->working_hours(*span_, lot_);
  Results results{.values = {}, .warnings = sequences_.warnings()};
  for (const OpenSummary& summary : summaries_) {
    if (!summary.body || !has_inputs(*summary.step, results)) {
      results.warnings.push_back(summary.step->name + ": left out, as it or a step that it reads failed on a photo");
      continue;
    }
    timed<Error>(*summary.step, usage_, [&] {
      Outputs outputs;
      const Inputs inputs = gather(*summary.step, results, nullptr);
      summary.body->finish(inputs, lot_, outputs);
      deliver(pipeline_.registry(), *summary.step, inputs, outputs, results);
    });
  }
  return results;
}

void OpenLot::count(const PhotoInfo& photo) {
  ++lot_.done;
  if (!photo.time) return;
  const TimeSpan before = span_.value_or(TimeSpan{*photo.time, *photo.time});
  span_ = {std::min(before.start, *photo.time), std::max(before.end, *photo.time)};
}

}  // namespace velours
