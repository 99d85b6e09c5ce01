#include "engine/sequences.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/frame.hpp"

namespace velours {
namespace {

constexpr std::size_t most_warnings = 100;

bool is_in_sequence(const CheckedStep& step) { return step.type->scope == Scope::sequence; }

}  // namespace

void drop_sequence_outputs(const Pipeline& pipeline, Results& results) {
  for (const CheckedStep& step : pipeline.steps()) {
    if (!is_in_sequence(step)) continue;
    for (const Port& output : step.type->schema.outputs) results.values.erase({step.name, output.name});
  }
}

Sequences::Camera& Sequences::State::camera_of(const Photo& photo) {
  Camera& camera = cameras[photo.info().camera];
  if (const std::optional<Time> time = photo.info().time) {
    if (time < camera.latest) camera.bodies.clear();
    camera.latest = time;
  }
  return camera;
}

std::exception_ptr Sequences::advance(const Photo& photo, Results& results, bool replayed) {
  if (std::ranges::none_of(pipeline_.steps(), is_in_sequence)) return nullptr;
  Camera& camera = present_.camera_of(photo);
  std::exception_ptr first_failure;
  for (const CheckedStep& step : pipeline_.steps()) {
    if (!is_in_sequence(step) || failed_steps_.contains(step.name)) continue;
    std::unique_ptr<SequenceStep>& body = camera.bodies[&step];
    try {
      timed<Error>(step, usage_, [&] {
        if (!body) body = body_of<SequenceStep>(step);
        run(step, *body, present_, photo, results, replayed);
      });
    } catch (const Error&) {
      body.reset();  // it has half a photo in it
      if (replayed && !first_failure && !is_readable(photo))
        throw LostPixels(step.name + ": it needs the photo itself, which has been moved, changed or deleted");
      failed_steps_.insert(step.name);
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  return first_failure;
}

void Sequences::add_departed(const Photo& photo, Results& results) {
  for (const CheckedStep& step : pipeline_.steps()) {
    if (!is_in_sequence(step) || !step.type->schema.takes_departed) continue;
    std::unique_ptr<SequenceStep>& body = departed_.camera_of(photo).bodies[&step];
    try {
      timed<Error>(step, usage_, [&] {
        if (!body) body = body_of<SequenceStep>(step);
        run(step, *body, departed_, photo, results, /*replayed=*/true);
      });
    } catch (const Error&) {
      body.reset();
    }
  }
}

void Sequences::run(const CheckedStep& step, SequenceStep& body, State& state, const Photo& photo, Results& results,
                    bool replayed) {
  Inputs inputs = gather(step, results, &photo);
  inputs.shared = &state.shared;
  inputs.replayed = replayed;
  Outputs outputs;
  body.run(inputs, outputs);
  // Its warnings depend on the order of the photos, so they must not be stored with this one.
  for (const std::string& warning : std::exchange(outputs.warnings, {})) {
    if (++warning_count_ <= most_warnings)
      warnings_.push_back(fmt::format("{}: {}: {}", step.name, photo.name(), warning));
  }
  Results own;
  deliver(pipeline_.registry(), step, inputs, outputs, own);
  results.values.merge(own.values);
}

std::vector<std::string> Sequences::warnings() const {
  std::vector<std::string> all = warnings_;
  if (warning_count_ > most_warnings) {
    all.push_back(fmt::format("steps in sequence gave {} more warnings", warning_count_ - most_warnings));
  }
  for (const std::string& step : failed_steps_)
    all.push_back(step + ": left out, as it or a step that it reads failed on a photo");
  return all;
}

}  // namespace velours
