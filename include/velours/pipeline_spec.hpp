#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "velours/setting.hpp"

namespace velours {

/// A step as it was written.
struct StepSpec {
  std::string name;
  Setting type;
  Setting inputs = {};  ///< A map from port to STEP, STEP.OUTPUT or a list of them.
  Setting params = {};  ///< A map.
  Location where = {};

  StepSpec& in(std::string port, Setting from) {
    inputs.set({std::move(port), std::move(from)});
    return *this;
  }

  StepSpec& set(std::string param, Setting value) {
    params.set({std::move(param), std::move(value)});
    return *this;
  }
};

/// A pipeline as it was written, not yet checked.
struct PipelineSpec {
  std::deque<StepSpec> steps;
  Location where = {};
  /// Mistakes found while reading. The check reports them with its own.
  std::vector<Diagnostic> diagnostics = {};

  /// The reference stays valid as more steps are added.
  StepSpec& add(std::string name, std::string type) {
    return steps.emplace_back(StepSpec{std::move(name), std::move(type)});
  }
};

/// Reads a pipeline file. Throws InvalidPipeline if it cannot be read or is not YAML.
VELOURS_API PipelineSpec read_pipeline(const std::filesystem::path& file);

/// The same from text. Messages name `file`, and paths are relative to its folder.
VELOURS_API PipelineSpec parse_pipeline(std::string_view yaml, const std::filesystem::path& file = "pipeline.yaml");

/// Applies `STEP.PARAM=VALUE`, or `STEP.PARAM.KEY=VALUE` for one entry of a map. VALUE is plain text, a YAML
/// list or map, or `null` for the default; a path in it is relative to the working folder. The check reports any
/// mistake.
VELOURS_API void override_setting(PipelineSpec& spec, std::string_view assignment);

}  // namespace velours
