#include "base/names.hpp"
#include "base/text.hpp"
#include "handles.hpp"
#include "shapes.hpp"

using namespace velours;
using namespace velours::capi;

namespace {

StepSpec& step_of(velours_spec* spec, const char* name) {
  auto& steps = need(spec, "spec").spec.steps;
  const auto found = std::ranges::find(steps, text(name, "step"), &StepSpec::name);
  if (found == steps.end()) throw InvalidArgument(unknown("step", name, names_of(steps)));
  return *found;
}

velours_status set(velours_spec* spec, const char* step, const char* param, const auto& make) {
  return guarded_arguments([&] { step_of(spec, step).set(text(param, "param"), make()); });
}

}  // namespace

velours_status velours_spec_new(velours_spec** spec) {
  return guarded([&] { give(spec, [] { return PipelineSpec(); }); });
}

velours_status velours_spec_from_file(const char* file, velours_spec** spec) {
  return guarded([&] { give(spec, [&] { return read_pipeline(text(file, "file")); }); });
}

velours_status velours_spec_from_yaml(const char* yaml, const char* file, velours_spec** spec) {
  return guarded([&] {
    give(spec, [&] {
      return file == nullptr ? parse_pipeline(text(yaml, "yaml")) : parse_pipeline(text(yaml, "yaml"), file);
    });
  });
}

velours_status velours_spec_add_step(velours_spec* spec, const char* step, const char* type) {
  return guarded([&] { need(spec, "spec").spec.add(text(step, "step"), text(type, "type")); });
}

velours_status velours_spec_connect(velours_spec* spec, const char* step, const char* input, const char* source) {
  return guarded([&] {
    StepSpec& target = step_of(spec, step);
    const Setting& wired = target.inputs[text(input, "input")];
    std::vector<Setting> sources = wired.kind() == Setting::Kind::scalar ? std::vector{wired} : wired.items();
    sources.emplace_back(text(source, "source"));
    target.in(input, Setting::list(std::move(sources)));
  });
}

velours_status velours_spec_set_text(velours_spec* spec, const char* step, const char* param, const char* text) {
  return set(spec, step, param, [&] { return capi::text(text, "text"); });
}

velours_status velours_spec_set_number(velours_spec* spec, const char* step, const char* param, double number) {
  return set(spec, step, param, [&] { return number; });
}

velours_status velours_spec_set_yaml(velours_spec* spec, const char* step, const char* param, const char* yaml) {
  return set(spec, step, param, [&] { return parse_value(text(yaml, "yaml")); });
}

velours_status velours_spec_override(velours_spec* spec, const char* assignment) {
  return guarded([&] { override_setting(need(spec, "spec").spec, text(assignment, "assignment")); });
}

velours_pipeline::velours_pipeline(Pipeline held) : pipeline(std::move(held)) {
  for (const CheckedStep& step : pipeline.steps()) {
    for (const Port& port : step.type->schema.outputs) {
      outputs.push_back({arena.keep(step.name + "." + port.name), port.type.c_str(),
                         step.type->scope == Scope::lot ? 1 : 0, view_of(step.traits.at(port.name), arena)});
    }
  }
}

velours_status velours_pipeline_new(const velours_spec* spec, const velours_registry* registry,
                                    velours_pipeline** pipeline) {
  return guarded(
      [&] { give(pipeline, [&] { return Pipeline(need(spec, "spec").spec, registry_or_standard(registry)); }); });
}

velours_status velours_pipeline_outputs(const velours_pipeline* pipeline, const velours_output** outputs,
                                        size_t* count) {
  return guarded([&] { lend(need(pipeline, "pipeline").outputs, outputs, count); });
}
