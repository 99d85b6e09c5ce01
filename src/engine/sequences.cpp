#include "engine/sequences.hpp"

#include <fmt/format.h>

#include <utility>

namespace velours {
namespace {

constexpr std::size_t most_warnings = 100;

bool is_in_sequence(const CheckedStep& step) { return step.type->scope == Scope::sequence; }

}  // namespace

std::exception_ptr Sequences::advance(const Photo& photo, Results& results, bool replayed) {
  if (std::ranges::none_of(pipeline_.steps(), is_in_sequence)) return nullptr;
  Camera& camera = cameras_[photo.info().camera];
  if (const std::optional<Time> time = photo.info().time) {
    if (time < camera.latest) camera.bodies.clear();
    camera.latest = time;
  }
  return run(camera, photo, results, replayed);
}

std::exception_ptr Sequences::run_alone(const Photo& photo, Results& results) {
  Camera own;
  return run(own, photo, results, /*replayed=*/true);
}

std::exception_ptr Sequences::run(Camera& camera, const Photo& photo, Results& results, bool replayed) {
  std::exception_ptr first_failure;
  for (const CheckedStep& step : pipeline_.steps()) {
    if (!is_in_sequence(step)) continue;
    // A host may replay what the step gave in another lot.
    for (const Port& output : step.type->schema.outputs) results.values.erase({step.name, output.name});
    if (failed_steps_.contains(step.name)) continue;
    try {
      timed<Error>(step, usage_, [&] {
        Inputs inputs = gather(step, results, &photo);
        inputs.replayed = replayed;
        std::unique_ptr<SequenceStep>& body = camera.bodies[&step];
        if (!body) body = body_of<SequenceStep>(step);
        Outputs outputs;
        body->run(inputs, outputs);
        // They depend on the order of the photos, so they must not be stored with this one.
        for (const std::string& warning : std::exchange(outputs.warnings, {})) {
          if (++warning_count_ <= most_warnings)
            warnings_.push_back(fmt::format("{}: {}: {}", step.name, photo.name(), warning));
        }
        Results own;
        deliver(pipeline_.registry(), step, inputs, outputs, own);
        results.values.merge(own.values);
      });
    } catch (const Error&) {
      failed_steps_.insert(step.name);
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  return first_failure;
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
