#include <fmt/format.h>

#include "base/files.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "io/config/yaml.hpp"
#include "velours/pipeline_spec.hpp"

namespace velours {
namespace {

void assign(StepSpec& step, Setting::Entry entry) {
  if (entry.key == "type") {
    step.type = std::move(entry.value);
  } else if (entry.key == "in") {
    step.inputs = std::move(entry.value);
  } else {
    step.params.set(std::move(entry));
  }
}

void read_steps(const Setting& steps, PipelineSpec& spec) {
  if (steps && steps.kind() != Setting::Kind::map) {
    spec.diagnostics.push_back({steps.where(), "`steps` maps names to steps; write `NAME:` on a line, with no dash"});
  }
  for (const auto& [name, body, where] : steps.entries()) {
    StepSpec& step = spec.steps.emplace_back(StepSpec{.name = name, .type = body["type"], .where = where});
    step.inputs = body["in"];
    std::vector<Setting::Entry> params = body.entries();
    std::erase_if(params, [](const auto& entry) { return entry.key == "type" || entry.key == "in"; });
    step.params = Setting::map(std::move(params));
  }
}

/// `old` with `value` at the end of the path of `keys`.
Setting replaced(Setting old, std::span<const std::string_view> keys, Setting value, const Location& where) {
  if (keys.empty()) return value;
  old.set({std::string(keys.front()), replaced(old[keys.front()], keys.subspan(1), std::move(value), where), where});
  return old;
}

}  // namespace

PipelineSpec parse_pipeline(std::string_view yaml, const std::filesystem::path& file) {
  PipelineSpec spec{.steps = {}, .where = {file.string(), 1}};
  const Setting document = config::parse_yaml(yaml, spec.where, spec.diagnostics);
  if (document.kind() != Setting::Kind::map) {
    throw InvalidPipeline({{spec.where, "this is not a pipeline; a pipeline file starts with `steps:`"}});
  }
  for (const auto& [key, value, where] : document.entries()) {
    if (key == "steps") {
      read_steps(value, spec);
    } else if (value["type"]) {
      spec.diagnostics.push_back({where, fmt::format("the step {} must be indented under `steps:`", in_quotes(key))});
    } else {
      spec.diagnostics.push_back({where, unknown("key", key, Names{"steps"})});
    }
  }
  return spec;
}

PipelineSpec read_pipeline(const std::filesystem::path& file) {
  std::string yaml;
  try {
    yaml = as_text(read_file(file, config::max_yaml_bytes));
  } catch (const Error& error) {
    throw InvalidPipeline({{{file.string()}, error.what()}});
  }
  return parse_pipeline(yaml, file);
}

void override_setting(PipelineSpec& spec, std::string_view assignment) {
  const Location where{"--set"};
  const auto equals = assignment.find('=');
  const auto keys = split(trimmed(assignment.substr(0, equals)), '.');
  const std::string_view text = equals == std::string_view::npos ? "" : trimmed(assignment.substr(equals + 1));
  if (text.empty() || keys.size() < 2 || keys.size() > config::max_yaml_depth) {
    spec.diagnostics.push_back({where, "expected STEP.PARAM=VALUE, but found " + in_quotes(assignment)});
    return;
  }
  const auto step = std::ranges::find(spec.steps, keys[0], &StepSpec::name);
  if (step == spec.steps.end()) {
    spec.diagnostics.push_back({where, unknown("step", keys[0], names_of(spec.steps))});
    return;
  }
  try {
    // A plain value is taken as it is: YAML would cut "Lot #12" short.
    const bool is_yaml = text.find_first_of("[{\"'") == 0 || text == "null";
    Setting value = is_yaml ? config::parse_yaml(text, where, spec.diagnostics) : Setting(std::string(text)).at(where);
    const Setting& old = keys[1] == "in" ? step->inputs : step->params[keys[1]];
    assign(*step, {std::string(keys[1]), replaced(old, std::span(keys).subspan(2), std::move(value), where), where});
  } catch (const InvalidPipeline& invalid) {
    spec.diagnostics.insert(spec.diagnostics.end(), invalid.diagnostics().begin(), invalid.diagnostics().end());
  }
}

}  // namespace velours
