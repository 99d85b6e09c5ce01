#include "engine/step_call.hpp"

#include <fmt/format.h>

namespace velours {

Inputs gather(const CheckedStep& step, const Results& results, const Photo* photo, bool may_lack) {
  Inputs inputs;
  for (const Port& port : step.type->schema.inputs) {
    if (port.scope != (photo != nullptr ? Scope::photo : Scope::lot)) continue;
    for (const Wire& wire : step.wires.at(port.name)) {
      if (const auto found = results.values.find(wire.source); found != results.values.end()) {
        inputs.values[port.name].push_back(found->second);
      } else if (!wire.source.step.empty()) {
        if (!may_lack) throw Error("there is no result of " + wire.source.step);
      } else if (port.type == Photo::type_name) {
        inputs.values[port.name].push_back(Value::of(*photo));
      }
    }
  }
  return inputs;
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
      if (step.type->schema.disjoint_by_construction) claimed.disjoint = false;
      verify(found->second, claimed, inputs);
    }
    results.values.insert_or_assign(Source{step.name, port.name}, found->second);
  }
  for (const std::string& warning : outputs.warnings) results.warnings.push_back(step.name + ": " + warning);
  for (const std::string& lack : outputs.undelivered) {
    results.warnings.push_back(results.undelivered.emplace_back(step.name + ": " + lack));
  }
}

std::vector<const DataType*> missing_from_photo(const Registry& registry, const CheckedStep& step,
                                                const Results& results, bool replayed) {
  std::vector<const DataType*> types;
  for (const Port& port : step.type->schema.inputs) {
    if (replayed && port.arity == Arity::optional) continue;
    for (const Wire& wire : step.wires.at(port.name)) {
      if (!wire.source.step.empty() || results.values.contains(wire.source)) continue;
      const DataType& type = registry.data_types().at(wire.source.port);
      if (type.from_photo) types.push_back(&type);
    }
  }
  return types;
}

}  // namespace velours
