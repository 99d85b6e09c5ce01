#include "jobs/identity.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "engine/model_companions.hpp"

namespace velours::job {
namespace {

/// No step's name has a space.
constexpr const char* bit_depth_key = "bit depth";

/// Ends up in the record, so it must not change with the way that a library prints things.
std::string canonical(const Setting& setting, const Pipeline& pipeline) {
  if (setting.kind() == Setting::Kind::file) {
    const std::string checksum = remembered_checksum(setting.text());
    // The record would otherwise credit the new file with the results of the one that is loaded.
    if (pipeline.is_as_checked(setting.text())) return "file " + checksum;
    throw Error(setting.text() + " has changed since the check; make the pipeline again");
  }
  const auto framed = [](const std::string& text) { return fmt::format("{}:{}", text.size(), text); };
  std::vector<std::string> parts;
  for (const auto& entry : setting.entries())
    parts.push_back(framed(entry.key) + framed(canonical(entry.value, pipeline)));
  std::ranges::sort(parts);
  for (const Setting& item : setting.items()) parts.push_back(framed(canonical(item, pipeline)));
  return setting.kind() == Setting::Kind::scalar || !setting ? setting.text()
                                                             : fmt::format("({})", fmt::join(parts, " "));
}

void add_companions(const CheckedStep& step, Recipe& recipe) {
  if (!step.own_traits.has(ModelCompanions::trait_name)) return;
  const auto companions = step.own_traits.value<ModelCompanions>(ModelCompanions::trait_name);
  if (!companions.are_unchanged())
    throw Error(step.name + ": the model's card or weights have changed since the check; make the pipeline again");
  recipe[step.name + ".model"] += companions.checksums(remembered_checksum);
}

}  // namespace

Recipe recipe_of(const Pipeline& pipeline) {
  Recipe recipe;
  if (pipeline.bit_depth() != 0) recipe[bit_depth_key] = std::to_string(pipeline.bit_depth());
  for (const CheckedStep& step : pipeline.steps()) {
    if (step.type->scope != Scope::photo) continue;
    const Schema& schema = step.type->schema;
    recipe[step.name] = fmt::format("{} {}", schema.type, schema.version);
    // Defaults are left out, so that a release may add a port or a parameter and still resume older jobs.
    for (const auto& [port, wires] : step.wires) {
      for (const auto& [from, traits, where] : wires) {
        if (!from.step.empty()) recipe[step.name + ".in"] += fmt::format("{}={}.{} ", port, from.step, from.port);
      }
    }
    for (const Param& param : schema.params) {
      std::string value = canonical(step.params[param.name], pipeline);
      if (param.default_value.kind() == Setting::Kind::file || value != canonical(param.default_value, pipeline))
        recipe[step.name + "." + param.name] = std::move(value);
    }
    add_companions(step, recipe);
  }
  return recipe;
}

std::string recipe_checksum(const Recipe& recipe) {
  std::string text;
  for (const auto& [key, value] : recipe) text += fmt::format("{}={}\n", key, value);
  return checksum_of(text);
}

std::vector<std::string> files_in(const Recipe& recipe, std::string_view param) {
  constexpr std::string_view prefix = "file ";
  std::set<std::string> checksums;
  for (const auto& [key, value] : recipe) {
    if (value.starts_with(prefix) && key.ends_with(param)) checksums.insert(value.substr(prefix.size()));
  }
  return {checksums.begin(), checksums.end()};
}

int bit_depth_in(const Recipe& recipe) {
  const auto found = recipe.find(bit_depth_key);
  const double bits = found == recipe.end() ? 0 : parse_number(found->second).value_or(0);
  return static_cast<int>(std::clamp<double>(bits, 0, Photo::greatest_bit_depth));
}

std::string differences(const Recipe& a, const Recipe& b) {
  std::set<std::string> keys;
  for (const auto& [one, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    for (const auto& [key, value] : *one) {
      const std::string step = key.substr(0, key.find('.'));
      if (!other->contains(key) || other->at(key) != value) keys.insert(other->contains(step) ? key : step);
    }
  }
  return listed(std::vector(keys.begin(), keys.end()));
}

std::string type_in(const Recipe& recipe, const std::string& step) {
  const auto found = recipe.find(step);
  return found == recipe.end() ? "" : found->second.substr(0, found->second.rfind(' '));
}

std::vector<std::string> sources_in(const Recipe& recipe, const std::string& step) {
  std::vector<std::string> sources;
  const auto wires = recipe.find(step + ".in");
  if (wires == recipe.end()) return sources;
  for (std::string_view wire : split(trimmed(wires->second), ' ')) {
    wire.remove_prefix(wire.find('=') + 1);
    sources.emplace_back(wire.substr(0, wire.find('.')));
  }
  return sources;
}

}  // namespace velours::job
