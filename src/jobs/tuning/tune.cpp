#include <fmt/format.h>

#include <ranges>

#include "base/temporary_folder.hpp"
#include "base/text.hpp"
#include "io/config/write_pipeline.hpp"
#include "jobs/tuning/agreement.hpp"
#include "jobs/tuning/destination.hpp"
#include "ops/conv/instruction_set.hpp"
#include "steps/precision.hpp"
#include "velours/composition.hpp"

namespace velours::tuning {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_photos = 200;
/// Agreement on fewer objects says nothing.
constexpr std::size_t least_objects = 10;
/// A smaller gain could be noise, and a step with a smaller part of the time has nothing to give.
constexpr double least_gain = 0.05;

constexpr std::string_view pipeline_start = "# Written by `velours tune`.";
constexpr std::string_view calibration_start = R"({"calibration")";

/// What is set for one step with a model.
struct Choice {
  std::string precision = "fp32";
  model::Calibration calibration = {};
  std::size_t proposals = 0;

  [[nodiscard]] std::size_t int8_layers() const {
    std::size_t count = 0;
    for (const auto& [network, layers] : calibration) count += layers.size();
    return count;
  }

  [[nodiscard]] std::string describe() const {
    return (calibration.empty() ? precision : counted(int8_layers(), "layer") + " in int8") +
           (proposals > 0 ? fmt::format(", {} proposals at a time", proposals) : "");
  }
};

using Choices = std::map<std::string, Choice>;  ///< By step.

struct Candidate {
  Choices choices;
  Outcome outcome;
  Agreement agreement = {};
};

/// An earlier tuning's calibration may be for weights that have since been trained again.
PipelineSpec without_int8(PipelineSpec spec) {
  for (StepSpec& step : spec.steps) {
    const Setting& precision = step.params[steps::precision_param.name];
    if (lower_case(precision.text()) != "int8") continue;
    step.set(steps::precision_param.name, Setting());
    step.set(steps::calibration_param.name, Setting());
  }
  return spec;
}

class Tuner {
 public:
  Tuner(const PipelineSpec& spec, const Registry& registry, const fs::path& file, const TuningOptions& options)
      : spec_(spec), trial_spec_(spec), registry_(registry), file_(file), options_(options) {
    const Pipeline pipeline(without_int8(spec), registry);
    inputs_ = pipeline.files();
    if (!spec.where.file.empty()) inputs_.emplace_back(spec.where.file);
    for (const CheckedStep& step : pipeline.steps()) {
      steps_.push_back({.name = step.name, .where = step.where, .params = step.params, .traits = step.traits});
      if (step.own_traits.has(steps::tunable_trait))
        models_[step.name] = step.own_traits.value<steps::Tunable>(steps::tunable_trait);
      // Other summaries could send mail.
      if (step.type->scope == Scope::lot && step.type->schema.type != Composition::type_name)
        std::erase_if(trial_spec_.steps, [&](const StepSpec& one) { return one.name == step.name; });
    }
    if (models_.empty())
      throw Error("the pipeline has no detector or classifier in TorchScript, so there is nothing to tune");
    std::error_code absent;
    for (const fs::path& input : inputs_) {
      if (fs::equivalent(input, file, absent)) throw Error(file.string() + " is an input; name a new file");
    }
    expect_free(file, pipeline_start);
    for (const auto& [name, model] : models_)
      expect_free(file.parent_path() / calibration_name(name), calibration_start);
  }

  Tuning tune(std::span<const PhotoFile> photos) {
    measure_fp32(photos);
    std::vector<std::string> names = names_by_time();
    for (const std::string& name : names) {
      if (options_.precision.empty() && reference_.seconds.at(name) < least_gain * reference_.total_seconds()) continue;
      try_proposals(name);
      try_precisions(name);
    }

    tuning_.agreement = best_.agreement;
    tuning_.agrees = best_.agreement.holds(options_.tolerance);
    tuning_.seconds_before = reference_.total_seconds();
    tuning_.seconds_after = best_.outcome.total_seconds();
    for (const std::string& name : names) {
      const Choice& choice = best_.choices.at(name);
      tuning_.steps.push_back({name, choice.precision, choice.int8_layers(), choice.proposals,
                               reference_.seconds.at(name), best_.outcome.seconds.at(name)});
    }
    write();
    return tuning_;
  }

 private:
  void say(const std::string& message, LogLevel level = LogLevel::info) const {
    if (options_.log) options_.log(level, message);
  }

  /// The photos take turns, so that both halves cover the whole list.
  void measure_fp32(std::span<const PhotoFile> photos) {
    if (photos.size() < 2) throw Error("tuning needs at least 2 photos, and 50 or more are better");
    std::vector<PhotoFile> for_calibration;
    const std::size_t count = std::min(photos.size(), most_photos);
    for (std::size_t i = 0; i < count; ++i)
      (i % 2 == 0 ? for_calibration : judged_).push_back(photos[i * photos.size() / count]);

    for (const auto& [name, model] : models_) best_.choices[name] = {};
    const Pipeline pipeline = pipeline_with(best_.choices);
    say("calibrating on " + counted(for_calibration.size(), "photo"));
    tuning_.calibration_photos = [&] {
      model::Observer observer;
      const std::size_t done = without_failures(run_trial(pipeline, for_calibration, options_)).photos.size();
      observed_ = std::move(observer.models);
      return done;
    }();
    say("running fp32 on " + counted(judged_.size(), "other photo"));
    best_.outcome = reference_ = without_failures(run_trial(pipeline, judged_, options_));
    tuning_.judged_photos = reference_.photos.size();
    tuning_.judged_objects = count_objects(reference_);
    if (options_.precision.empty() && tuning_.judged_objects < least_objects) {
      throw Error(fmt::format("the judged half of the photos shows {}; give more photos, with at least {} in it",
                              counted(tuning_.judged_objects, "object"), least_objects));
    }
    for (const std::string& name : rarely_seen_limits(reference_, least_objects)) {
      say(fmt::format("the judged photos show fewer than {} objects of {}, so the agreement says little about its "
                      "limit; add photos of it",
                      least_objects, name),
          LogLevel::warning);
    }
  }

  [[nodiscard]] Outcome without_failures(Outcome outcome) const {
    for (const auto& [name, reason] : outcome.failed)
      say(fmt::format("{} is left out: {}", name, reason), LogLevel::warning);
    return outcome;
  }

  [[nodiscard]] std::vector<std::string> names_by_time() const {
    const auto keys = std::views::keys(models_);
    std::vector names(keys.begin(), keys.end());
    std::ranges::stable_sort(names, std::greater(), [&](const auto& name) { return reference_.seconds.at(name); });
    return names;
  }

  void try_proposals(const std::string& name) {
    for (const std::size_t proposals : {64, 128, 256}) {
      if (2 * proposals > models_.at(name).proposals || !best_.agreement.holds(options_.tolerance)) return;
      Candidate candidate = judge(name, {.proposals = proposals});
      if (candidate.agreement.holds(options_.tolerance)) return take_if_faster(name, std::move(candidate));
    }
  }

  void try_precisions(const std::string& name) {
    const steps::Tunable& tunable = models_.at(name);
    const std::size_t proposals = best_.choices.at(name).proposals;
    const bool is_asked_for = !options_.precision.empty();
    std::vector<Choice> ladder;  // from the fastest
    for (const double left_out : {0.0, 0.125, 0.25, 0.5}) {
      const Choice choice{"int8", model::calibrate(observed_[tunable.model], left_out), proposals};
      const bool is_new = ladder.empty() || ladder.back().int8_layers() != choice.int8_layers();
      if (options_.precision != "bf16" && choice.int8_layers() > 0 && is_new) ladder.push_back(choice);
    }
    if (is_asked_for ? options_.precision == "bf16" : conv::has_bf16()) ladder.push_back({"bf16", {}, proposals});
    if (ladder.empty() && is_asked_for)
      say(name + " stays in fp32, as the photos reached no layer of it that could be int8", LogLevel::warning);

    std::optional<Candidate> plainest;
    for (const Choice& choice : ladder) {
      Candidate candidate = judge(name, choice);
      if (candidate.agreement.holds(options_.tolerance)) {
        if (!is_asked_for) return take_if_faster(name, std::move(candidate));
        best_ = std::move(candidate);
        return;
      }
      if (!plainest) plainest = std::move(candidate);
      if (!best_.agreement.holds(options_.tolerance)) break;  // no choice for this step could mend that
    }
    if (plainest && is_asked_for) best_ = std::move(*plainest);
  }

  void take_if_faster(const std::string& name, Candidate candidate) {
    const double to_beat = std::min(best_.outcome.seconds.at(name), reference_.seconds.at(name));
    if (candidate.outcome.seconds.at(name) < (1 - least_gain) * to_beat) best_ = std::move(candidate);
  }

  /// The best choices so far, with this one for one step.
  [[nodiscard]] Candidate judge(const std::string& name, const Choice& choice) const {
    Choices choices = best_.choices;
    choices[name] = choice;
    Outcome outcome = run_trial(pipeline_with(choices), judged_, options_);
    const Agreement agreement = compare(reference_, outcome, steps_);
    say(fmt::format("{} with {}: {:.2f} times as fast; {}{}", name, choice.describe(),
                    reference_.seconds.at(name) / outcome.seconds.at(name), to_string(agreement),
                    agreement.holds(options_.tolerance) ? "" : ": too far"));
    return {std::move(choices), std::move(outcome), agreement};
  }

  /// `name_of` writes a step's calibration, and gives what names it in the spec.
  static PipelineSpec with(PipelineSpec spec, const Choices& choices, const auto& name_of) {
    for (const auto& [name, choice] : choices) {
      StepSpec& step = *std::ranges::find(spec.steps, name, &StepSpec::name);
      step.set(steps::precision_param.name, choice.precision == "fp32" ? Setting() : choice.precision);
      step.set(steps::calibration_param.name, choice.calibration.empty() ? Setting() : name_of(name, choice));
      if (choice.proposals > 0 || step.params[steps::proposals_param.name])
        step.set(steps::proposals_param.name, choice.proposals > 0 ? Setting(choice.proposals) : Setting());
    }
    return spec;
  }

  [[nodiscard]] Pipeline pipeline_with(const Choices& choices) const {
    const auto write_for_now = [&](const std::string& step, const Choice& choice) {
      OutputFolder(scratch_.path()).write(step, model::calibration_json(choice.calibration));
      return Setting(scratch_.path() / step);
    };
    return {with(trial_spec_, choices, write_for_now), registry_};
  }

  [[nodiscard]] std::string calibration_name(const std::string& step) const {
    return fmt::format("{}.{}.json", file_.stem().string(), step);
  }

  void write() {
    OutputFolder folder(fs::absolute(file_).parent_path(), inputs_);
    tuning_.files = {file_};
    const auto write_beside = [&](const std::string& step, const Choice& choice) {
      const std::string name = calibration_name(step);
      folder.write(name, model::calibration_json(choice.calibration));
      tuning_.files.push_back(file_.parent_path() / name);
      std::ranges::find(steps_, step, &StepPlan::name)->params.set({steps::calibration_param.name, {}});
      return Setting(name);
    };
    const PipelineSpec tuned = with(spec_, best_.choices, write_beside);
    folder.write(file_.filename(),
                 fmt::format("{} On {} with {}, it agrees with fp32 as follows:\n# {}.\n{}{}", pipeline_start,
                             counted(tuning_.judged_photos, "photo"), counted(tuning_.judged_objects, "object"),
                             to_string(tuning_.agreement), tuning_.agrees ? "" : "# That is outside the tolerance.\n",
                             config::pipeline_yaml(tuned, steps_, folder.path())));
  }

  const PipelineSpec& spec_;
  PipelineSpec trial_spec_;
  const Registry& registry_;
  fs::path file_;
  const TuningOptions& options_;
  TemporaryFolder scratch_;
  std::vector<fs::path> inputs_;
  std::vector<StepPlan> steps_;  // without their models
  std::map<std::string, steps::Tunable> models_;
  std::map<fs::path, model::Observer::Model> observed_;
  std::vector<PhotoFile> judged_;
  Outcome reference_;
  Candidate best_;
  Tuning tuning_;
};

}  // namespace
}  // namespace velours::tuning

std::optional<velours::Tuning> velours::tune_pipeline(const PipelineSpec& spec, const Registry& registry,
                                                      std::span<const PhotoFile> photos,
                                                      const std::filesystem::path& file, const TuningOptions& options) {
  if (const std::array<std::string, 2> known{"bf16", "int8"};
      !options.precision.empty() && std::ranges::count(known, options.precision) == 0)
    throw Error(unknown("precision", options.precision, known));
  if (std::isnan(options.tolerance) || options.tolerance < 0 || options.tolerance > 1)
    throw Error("the tolerance is a share, from 0 to 1");
  try {
    return tuning::Tuner(spec, registry, file, options).tune(photos);
  } catch (const tuning::Cancelled&) {
    return std::nullopt;
  }
}
