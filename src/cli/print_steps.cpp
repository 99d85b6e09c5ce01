#include "cli/print_steps.hpp"

#include <fmt/format.h>

#include "cli/terminal.hpp"

namespace velours::cli {
namespace {

/// A port or a parameter.
struct Item {
  std::string name;
  std::string takes;
  std::string help;
};

std::vector<Item> items(const std::vector<Port>& ports, const Registry& registry, bool are_inputs) {
  std::vector<Item> found;
  for (const Port& port : ports) {
    std::string takes = port.type + (are_inputs && registry.comes_from_photo(port) ? "; the job's unless wired"
                                     : port.arity == Arity::optional               ? "; optional"
                                     : port.arity == Arity::any_number             ? "; any number"
                                                                                   : "");
    for (const std::string& trait : port.required_traits) takes += "; must be " + trait;
    for (const std::string& trait : port.provided_traits) takes += (are_inputs ? "; makes the outputs " : "; ") + trait;
    found.push_back({port.name, takes, port.help});
  }
  return found;
}

std::vector<Item> items(const std::vector<Param>& params) {
  std::vector<Item> found;
  for (const Param& param : params) {
    const std::string note = param.required        ? "; required"
                             : param.default_value ? "; default " + param.default_value.describe()
                                                   : "";
    found.push_back({param.name, param.shape.describe() + note, param.help});
  }
  return found;
}

std::vector<std::pair<std::string, std::vector<Item>>> sections(const Schema& schema, const Registry& registry) {
  return {{"input", items(schema.inputs, registry, true)},
          {"output", items(schema.outputs, registry, false)},
          {"parameter", items(schema.params)}};
}

std::string_view kind_of(const Step& step) {
  return step.scope == Scope::photo ? "per photo" : step.scope == Scope::sequence ? "in sequence" : "summary";
}

}  // namespace

void print_steps(const Registry& registry) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [type, step] : registry.steps()) rows.push_back({type, step.schema.help});
  print_table(rows, "<<");
  fmt::print("\n`velours steps TYPE` lists a step's ports and parameters.\n");
}

void print_step(const Step& step, const Registry& registry) {
  fmt::print("{} ({})\n", step.schema.type, kind_of(step));
  print_wrapped(step.schema.help, 2);
  for (const auto& [heading, entries] : sections(step.schema, registry)) {
    if (!entries.empty()) fmt::print("\n{}s\n", heading);
    for (const auto& [name, takes, help] : entries) {
      fmt::print("  {}: {}\n", name, takes);
      print_wrapped(help, 6);
    }
  }
}

void print_reference(const Registry& registry) {
  fmt::print(
      "# Steps\n\n<!-- Made from the schemas: velours steps --markdown > docs/steps.md -->\n\n"
      "[Pipelines](pipelines.md) explains the file format and the rules that steps follow.\n");
  for (const auto& [type, step] : registry.steps()) {
    fmt::print("\n## {}\n\n{} ({})\n\n| | name | takes | meaning |\n|---|---|---|---|\n", type, step.schema.help,
               kind_of(step));
    for (const auto& [heading, entries] : sections(step.schema, registry)) {
      for (const auto& [name, takes, help] : entries)
        fmt::print("| {} | `{}` | {} | {} |\n", heading, name, takes, help);
    }
  }
  fmt::print("\n## Data types\n\n| type | is |\n|---|---|\n");
  for (const auto& [name, type] : registry.data_types()) fmt::print("| `{}` | {} |\n", name, type.help);
  fmt::print("\n## Traits\n\n| trait | means |\n|---|---|\n");
  for (const auto& [name, trait] : registry.traits()) fmt::print("| `{}` | {} |\n", name, trait.help);
}

}  // namespace velours::cli
