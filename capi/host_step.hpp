#pragma once

#include "base/names.hpp"
#include "base/text.hpp"
#include "boundary.hpp"
#include "velours/step.hpp"

namespace velours::capi {

/// A step type whose body is a host's callbacks.
struct HostStepType {
  Schema schema;
  Scope scope = Scope::photo;
  velours_step_callbacks callbacks = {};
  void* user = nullptr;
  velours_status (*memory_need)(void* state, velours_call* call, int64_t* bytes) = nullptr;
};

Step host_step(const HostStepType& type);

/// The port or parameter of that name. `what` is a word such as "input".
auto& named(auto& items, const char* name, const char* what) {
  const std::string wanted = text(name, what);
  const auto found = std::ranges::find_if(items, [&](const auto& item) { return item.name == wanted; });
  if (found == items.end()) throw InvalidArgument(unknown(what, name, names_of(items)));
  return *found;
}

}  // namespace velours::capi
