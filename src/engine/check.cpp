#include "velours/check.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "engine/validate.hpp"

namespace velours {

std::span<const Wire> Check::wires(const Port& input) const {
  const auto found = plan_.wires.find(input.name);
  return found == plan_.wires.end() ? std::span<const Wire>() : found->second;
}

Traits Check::traits(const Port& input) const {
  const auto wired = wires(input);
  return wired.empty() ? Traits() : wired.front().traits;
}

void Check::error(const Location& where, std::string_view message) {
  diagnostics_.push_back({where.file.empty() ? plan_.where : where, fmt::format("{}: {}", plan_.name, message)});
}

Setting Check::validate(const Setting& written, std::span<const Param> params) {
  return Validator(diagnostics_).params(plan_.name, plan_.where, written, params);
}

bool Check::expect_among(std::span<const std::string> known, std::string_view what, const std::string& name,
                         const Location& where) {
  if (contains(known, name)) return true;
  error(where, unknown(what, name, known));
  return false;
}

void Check::expect_class(const Traits& traits, const std::string& name, const Location& where) {
  if (traits.classes) expect_among(*traits.classes, "class", name, where);
}

void Check::expect_same_objects(const Traits& traits, const Wire& wire) {
  if (traits.origin.empty() || wire.traits.origin.empty() || traits.origin == wire.traits.origin) return;
  error(wire.where, fmt::format("{} describes the objects that {} found, not those of {}; crop the same instances",
                                wire.source.step, wire.traits.origin, traits.origin));
}

}  // namespace velours
