#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "velours/schema.hpp"
#include "velours/value.hpp"

namespace velours {

/// A connection into an input port.
struct Wire {
  Source source;  ///< It has no step if it is the job's photo.
  Traits traits;
  Location where;
};

/// One step of a checked pipeline, without its body.
struct StepPlan {
  std::string name;
  Location where;
  Setting params;                                       ///< A map, with the defaults filled in.
  std::map<std::string, std::vector<Wire>> wires = {};  ///< By input port.
  std::map<std::string, Traits> traits = {};            ///< By output port.
  Traits own_traits = {};                               ///< Of the step itself, for whatever runs the pipeline.
  /// Lets go of the step's model in the host's memory. False if it was not loaded.
  std::function<bool()> unload = {};
};

/// What a body is made from: its parameters, which fit their shapes, and its wires. The body reports what else is
/// wrong and carries on, so that the user sees every mistake at once.
class VELOURS_API Check {
 public:
  Check(StepPlan& plan, const Setting& written, std::vector<Diagnostic>& diagnostics)
      : plan_(plan), written_(written), diagnostics_(diagnostics) {}

  [[nodiscard]] const std::string& step_name() const { return plan_.name; }
  [[nodiscard]] const Location& where() const { return plan_.where; }

  const Setting& operator[](const Param& param) const { return plan_.params[param.name]; }
  [[nodiscard]] const Setting& params() const { return plan_.params; }
  /// Whether the user gave the parameter a value, right or wrong.
  [[nodiscard]] bool given(const Param& param) const { return static_cast<bool>(written_[param.name]); }

  [[nodiscard]] std::span<const Wire> wires(const Port& input) const;
  /// Of the port's first wire.
  [[nodiscard]] Traits traits(const Port& input) const;
  /// An output that is not declared has the classes of the first input of its type, and is not disjoint.
  void declare(const Port& output, Traits traits) { plan_.traits[output.name] = std::move(traits); }

  [[nodiscard]] Traits& own_traits() { return plan_.own_traits; }

  /// For a body that can load its model again: `unload` lets go of it, and returns false if it was not loaded.
  void on_short_memory(std::function<bool()> unload) { plan_.unload = std::move(unload); }

  /// Whether no mistake has been found so far, in this step or another.
  [[nodiscard]] bool is_sound() const { return diagnostics_.empty(); }
  void error(const Location& where, std::string_view message);
  /// Holds settings against `params` as the step's own were held, and returns them with the defaults filled in.
  Setting validate(const Setting& written, std::span<const Param> params);
  /// Reports `name`, with the nearest match, unless it is among `known`. `what` is a word such as "class".
  bool expect_among(std::span<const std::string> known, std::string_view what, const std::string& name,
                    const Location& where);
  void expect_class(const Traits& traits, const std::string& name, const Location& where);
  /// Reports a wire whose objects are not those that `traits` describes.
  void expect_same_objects(const Traits& traits, const Wire& wire);

 private:
  StepPlan& plan_;
  const Setting& written_;
  std::vector<Diagnostic>& diagnostics_;
};

}  // namespace velours
