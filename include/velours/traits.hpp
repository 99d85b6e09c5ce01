#pragma once

#include <any>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "velours/export.hpp"

namespace velours {

/// What is known of a port's values before the first photo. It flows through the check as types do.
struct VELOURS_API Traits {
  /// The trait that stands for the field `disjoint`.
  static constexpr const char* disjoint_name = "disjoint";

  /// Unknown after a mistake further up, which then causes no more messages.
  std::optional<std::vector<std::string>> classes = {};
  /// The step that found the objects and numbered them.
  std::string origin = {};
  /// No pixel belongs to two instances.
  bool disjoint = false;
  /// Any other trait, by name, with its value if it has one.
  std::map<std::string, std::any> others = {};

  [[nodiscard]] bool has(const std::string& name) const;
  void add(const std::string& name);

  /// The value of one of the `others`, or `T()` without it.
  template <class T>
  [[nodiscard]] T value(const std::string& name) const {
    const auto found = others.find(name);
    const T* held = found == others.end() ? nullptr : std::any_cast<T>(&found->second);
    return held != nullptr ? *held : T();
  }
};

/// Ports may require and provide a trait of any name. Adding it to the registry gives the check its own words for it.
struct Trait {
  std::string name;
  std::string help;
  /// The mistake of wiring values without the trait to an input that requires it. STEP stands for their step.
  std::string if_missing = {};
  /// If set, only an input that requires the trait may read values that have it, and this is the mistake of any other.
  std::string if_unwanted = {};
};

}  // namespace velours
