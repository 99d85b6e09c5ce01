#include "velours/registry.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "engine/gpu.hpp"
#include "engine/validate.hpp"
#include "velours/photo.hpp"

namespace velours {

Registry::Registry()
    : open_gpu([](int) -> std::shared_ptr<Gpu> { throw NoGpu("this registry has no step that uses a GPU"); }) {
  add(DataType{Photo::type_name, "An upright photo."});
}

void Registry::add(DataType type) {
  if (data_types_.contains(type.name)) throw Error("there already is a data type " + in_quotes(type.name));
  if (!type.save != !type.load) throw Error("the data type " + in_quotes(type.name) + " needs both save and load");
  const std::string name = type.name;
  data_types_.emplace(name, std::move(type));
}

void Registry::add(Trait trait) {
  const std::string name = trait.name;
  if (!traits_.emplace(name, std::move(trait)).second) throw Error("there already is a trait " + in_quotes(name));
}

void Registry::add(Step step) {
  const std::string type = step.schema.type;
  const auto refuse = [&](const std::string& reason) {
    throw Error(fmt::format("cannot add the step type {}: {}", in_quotes(type), reason));
  };
  const auto expect_distinct = [&](const Names& names, Names taken) {
    for (const std::string& name : names) {
      if (contains(taken, name)) refuse("the name " + in_quotes(name) + " is taken");
      taken.push_back(name);
    }
  };

  if (steps_.contains(type)) refuse("there already is one");
  if (!step.prepare) refuse("it has no body");
  if (step.schema.only_writes_files && step.scope != Scope::lot)
    refuse("a step that only writes files must be a summary");
  expect_distinct(names_of(step.schema.params), {"type", "in"});
  for (const auto* ports : {&step.schema.inputs, &step.schema.outputs}) {
    expect_distinct(names_of(*ports), {});
    for (const Port& port : *ports) {
      if (!data_types_.contains(port.type)) refuse("add its data type " + in_quotes(port.type) + " first");
      if (port.scope == Scope::sequence) refuse("a port's values are of a photo or of the lot");
      if (port.scope == Scope::lot && step.scope != Scope::lot) refuse("only a summary can take the lot's values");
    }
  }
  for (Param& param : step.schema.params) {
    if (!param.default_value) continue;
    std::vector<Diagnostic> diagnostics;

    const Setting written = Setting::map({{param.name, param.default_value}});
    param.default_value = Validator(diagnostics).params(type, {}, written, {&param, 1})[param.name];
    if (!diagnostics.empty()) refuse("the default of " + diagnostics.front().message);
  }
  steps_.emplace(type, std::move(step));
}

bool Registry::comes_from_photo(const Port& input) const {
  return input.scope == Scope::photo && (input.type == Photo::type_name || data_types_.at(input.type).from_photo);
}

const Step& Registry::step(const std::string& type) const {
  if (const auto found = steps_.find(type); found != steps_.end()) return found->second;
  Names types;
  for (const auto& [name, known] : steps_) {
    if (contains(known.schema.known_as, lower_case(type))) {
      throw Error(fmt::format("unknown step type {}; did you mean {}?", in_quotes(type), in_quotes(name)));
    }
    types.push_back(name);
  }
  throw Error(unknown("step type", type, types));
}

}  // namespace velours
