// The check: from a pipeline as written to a graph that is known to run.
#include "velours/pipeline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/host_memory.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "engine/stopwatch.hpp"
#include "engine/validate.hpp"
#include "velours/photo.hpp"

namespace velours {
namespace {

/// Steps name their files after themselves, and STEP.OUTPUT gives the dot a meaning.
bool is_plain_name(std::string_view name) {
  constexpr std::size_t longest = 100;
  const auto allowed = [](unsigned char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-' ||
           c > 127;
  };
  return !name.empty() && name.size() <= longest && std::ranges::all_of(name, allowed);
}

std::int64_t bytes_to_load(const CheckedStep& step) {
  std::int64_t sum = 0;
  for (const Param& param : step.type->schema.params) {
    if (param.loading_factor == 0) continue;
    std::error_code absent;
    const auto bytes = std::filesystem::file_size(step.params[param.name].text(), absent);
    if (!absent) sum += param.loading_factor * static_cast<std::int64_t>(bytes);
  }
  return sum;
}

/// Those that the step's wired inputs give to its outputs.
Names traits_from_inputs(const CheckedStep& step) {
  Names names;
  for (const Port& port : step.type->schema.inputs) {
    const auto wired = step.wires.find(port.name);
    if (wired == step.wires.end() || wired->second.empty()) continue;
    names.insert(names.end(), port.provided_traits.begin(), port.provided_traits.end());
  }
  return names;
}

std::string about_step(std::string message, const std::string& step) {
  constexpr std::string_view placeholder = "STEP";
  const std::size_t at = message.find(placeholder);
  return at == std::string::npos ? message : message.replace(at, placeholder.size(), step);
}

/// Whether a step's outputs are of each photo or of the lot.
Scope scope_of_outputs(const Step& step) { return step.scope == Scope::lot ? Scope::lot : Scope::photo; }

/// What is written for one input: nothing, a source, or a list of them.
std::span<const Setting> sources_in(const Setting& written) {
  return written.kind() == Setting::Kind::list ? std::span(written.items()) : std::span(&written, written ? 1 : 0);
}

class Checker {
 public:
  Checker(const PipelineSpec& spec, const Registry& registry, std::optional<std::int64_t> budget)
      : registry_(registry),
        budget_(budget),
        diagnostics_(spec.diagnostics),
        validator_(diagnostics_, registry.fetch_file) {
    if (spec.steps.size() > Pipeline::max_steps) {
      throw InvalidPipeline({{spec.where, fmt::format("a pipeline may have at most {} steps", Pipeline::max_steps)}});
    }
    if (spec.steps.empty() && diagnostics_.empty()) diagnostics_.push_back({spec.where, "the pipeline has no steps"});
    for (const StepSpec& step : spec.steps) declare(step);
  }

  void fill(auto& graph) && {
    for (auto& [name, node] : nodes_) visit(node);
    if (!diagnostics_.empty()) throw InvalidPipeline(std::move(diagnostics_));
    graph.steps.reserve(order_.size());
    for (Node* node : order_) graph.steps.push_back(std::move(node->step));
    graph.stamps = std::move(validator_.stamps);
    for (const auto& [file, stamp] : graph.stamps) graph.files.push_back(file);
    graph.warnings = std::move(validator_.warnings);
    graph.loading = loading_;
  }

 private:
  struct Node {
    const StepSpec* spec = nullptr;
    CheckedStep step;  // its type is null if unknown
    bool visited = false;
  };

  void error(const StepSpec& step, const Location& where, std::string_view message) {
    diagnostics_.push_back({where.file.empty() ? step.where : where, fmt::format("{}: {}", step.name, message)});
  }

  void declare(const StepSpec& spec) {
    if (!is_plain_name(spec.name)) {
      diagnostics_.push_back(
          {spec.where, in_quotes(spec.name) + " cannot name a step; use up to 100 letters, digits, _ and -"});
    }
    if (lower_case(spec.name) == "job") error(spec, spec.where, "the job's own files have this name; choose another");
    const auto [place, is_new] = nodes_.try_emplace(spec.name);
    if (!is_new) return error(spec, spec.where, "another step has this name; rename one");

    Node& node = place->second;
    node.spec = &spec;
    node.step.name = spec.name;
    node.step.where = spec.where;
    if (spec.type.kind() != Setting::Kind::scalar) {
      return error(spec, spec.where, "the step has no type; add a line such as `type: mask_detect`");
    }
    try {
      node.step.type = &registry_.step(spec.type.text());
    } catch (const Error& unknown_type) {
      error(spec, spec.type.where(), unknown_type.what());
    }
  }

  /// Depth first, so that a step's sources have declared their traits before it reads them. The recursion can be as
  /// deep as the pipeline is long, so the work is in other functions.
  void visit(Node& node) {
    if (std::exchange(node.visited, true) || node.step.type == nullptr) return;
    path_.push_back(node.step.name);
    for (const Port& port : node.step.type->schema.inputs) {
      for (const Setting& source : sources_in(node.spec->inputs[port.name])) {
        if (Node* from = node_of(source)) visit(*from);
      }
    }
    connect(node);
    path_.pop_back();
    configure(node);
  }

  /// Null unless `source` is STEP or STEP.OUTPUT with a step of the pipeline.
  Node* node_of(const Setting& source) {
    const auto found = nodes_.find(source.text().substr(0, source.text().find('.')));
    return source.kind() == Setting::Kind::scalar && found != nodes_.end() ? &found->second : nullptr;
  }

  void configure(Node& node) {
    const StepSpec& spec = *node.spec;
    node.step.params = validator_.params(spec.name, spec.where, spec.params, node.step.type->schema.params,
                                         objects_of(node.step).value_or(Traits()).classes);
    Check check(node.step, spec.params, diagnostics_);
    load(node, check);
    complete_traits(node.step, check);
    order_.push_back(&node);
  }

  void load(Node& node, Check& check) {
    const std::int64_t need = bytes_to_load(node.step);
    if (need > 0 && host_room(budget_, 2 * need) < 2 * need) {
      keep_heap_lean();
      unload_models();
      if (const std::int64_t free = host_room(budget_, need); free < need && check.is_sound()) {
        throw OutOfMemory(fmt::format("{}: loading it needs {} more on the CPU, and {} is free", node.step.name,
                                      bytes_text(need), bytes_text(free)));
      }
    }
    const std::int64_t before = resident_bytes();
    StepUsage usage;
    for (const std::size_t earlier = diagnostics_.size(); !prepare(node, check, usage); diagnostics_.resize(earlier)) {
      if (!unload_models()) {
        throw OutOfMemory(fmt::format("{}: loading it needs more memory than the {} that is free", node.step.name,
                                      bytes_text(free_host_bytes())));
      }
    }
    loading_.peak_bytes = std::max(loading_.peak_bytes, usage.peak_memory_bytes);
    loading_.least_bytes =
        std::max(loading_.least_bytes, std::max(before + need, usage.peak_memory_bytes) - unloadable_bytes_);
    if (node.step.unload) unloadable_bytes_ += need / 2;
  }

  /// False if memory ran out.
  static bool prepare(Node& node, Check& check, StepUsage& usage) {
    const Stopwatch stopwatch(usage);
    try {
      node.step.make_body = node.step.type->prepare(check);
    } catch (const OutOfMemory&) {
      return false;
    } catch (const std::bad_alloc&) {
      return false;
    } catch (const std::exception& failure) {
      check.error(node.spec->where, failure.what());
    }
    return true;
  }

  /// False if none was loaded.
  bool unload_models() {
    unloadable_bytes_ = 0;
    return std::ranges::count_if(order_, [](const Node* node) { return node->step.unload && node->step.unload(); }) > 0;
  }

  [[nodiscard]] bool has_classes(const Port& port) const {
    return static_cast<bool>(registry_.data_types().at(port.type).verify);
  }

  /// The traits of the step's first input that has classes, and that is of `type` if one is given.
  [[nodiscard]] std::optional<Traits> objects_of(const CheckedStep& step, std::string_view type = {}) const {
    for (const Port& port : step.type->schema.inputs) {
      if (!has_classes(port) || (!type.empty() && port.type != type)) continue;
      const auto wired = step.wires.find(port.name);
      if (wired != step.wires.end() && !wired->second.empty()) return wired->second.front().traits;
      if (port.arity == Arity::one) return Traits();
    }
    return std::nullopt;
  }

  /// Fills in what a body left undeclared. Without classes, later steps would count nothing.
  void complete_traits(CheckedStep& step, Check& check) const {
    for (const Port& port : step.type->schema.outputs) {
      const bool declared = step.traits.contains(port.name);
      Traits& traits = step.traits[port.name];
      for (const std::string& name : port.provided_traits) traits.add(name);
      for (const std::string& name : traits_from_inputs(step)) traits.add(name);
      if (!has_classes(port)) continue;
      if (!declared) traits.classes = objects_of(step, port.type).value_or(Traits()).classes;
      if (traits.origin.empty()) traits.origin = objects_of(step).value_or(Traits{.origin = step.name}).origin;
      if (!traits.classes && check.is_sound()) {
        check.error(step.where, fmt::format("its step type must declare the classes of the output \"{}\"", port.name));
      }
    }
  }

  void connect(Node& node) {
    const StepSpec& spec = *node.spec;
    const auto& ports = node.step.type->schema.inputs;
    if (spec.inputs && spec.inputs.kind() != Setting::Kind::map) {
      const auto wired =
          std::ranges::find_if(ports, [&](const Port& port) { return !registry_.comes_from_photo(port); });
      return error(spec, spec.inputs.where(),
                   fmt::format("`in` maps ports to steps, as in `in: {{{}: STEP}}`",
                               wired == ports.end() ? Photo::type_name : wired->name));
    }

    const Names known = names_of(ports);
    Names misspelt;
    for (const auto& entry : spec.inputs.entries()) {
      if (contains(known, entry.key)) continue;
      error(spec, entry.where, unknown("input", entry.key, known));
      misspelt.push_back(nearest(entry.key, known).value_or(""));
    }
    for (const Port& port : ports) {
      if (!contains(misspelt, port.name) || spec.inputs[port.name]) connect(node, port);
    }
  }

  void connect(Node& node, const Port& port) {
    const StepSpec& spec = *node.spec;
    const Setting& written = spec.inputs[port.name];
    const auto sources = sources_in(written);
    auto& wires = node.step.wires[port.name];

    if (sources.empty() && registry_.comes_from_photo(port)) {
      wires.push_back({.source = {{}, port.type}, .traits = {}, .where = {}});
    } else if (sources.empty() && port.arity == Arity::one) {
      error(spec, spec.inputs.where(),
            fmt::format("the input \"{0}\" is not wired; add `in: {{{0}: STEP}}`{1}", port.name, offers(node, port)));
    } else if (sources.size() > 1 && port.arity != Arity::any_number) {
      error(spec, written.where(), fmt::format("the input \"{}\" takes one step, not {}", port.name, sources.size()));
    }
    for (const Setting& source : sources) {
      Wire wire = resolve(node, port, source);
      if (!wire.source.port.empty() && std::ranges::count(wires, wire.source, &Wire::source) > 0) {
        error(spec, source.where(), fmt::format("{} is wired to \"{}\" twice; remove one", source.text(), port.name));
      }
      wires.push_back(std::move(wire));
    }
  }

  /// After a mistake the wire has no port and unknown traits.
  Wire resolve(const Node& node, const Port& port, const Setting& written) {
    const std::string& text = written.text();
    const auto dot = text.find('.');
    Wire wire{.source = {text.substr(0, dot), {}}, .traits = {}, .where = written.where()};
    const auto refuse = [&](const std::string& message) {
      error(*node.spec, written.where(), message);
      return wire;
    };

    if (written.kind() != Setting::Kind::scalar) {
      return refuse(fmt::format("the input \"{}\" needs STEP or STEP.OUTPUT", port.name));
    }
    const auto found = nodes_.find(wire.source.step);
    if (found == nodes_.end()) return refuse(unknown("step", wire.source.step, other_steps(node)));
    if (const std::size_t start = index_of(path_, wire.source.step); start < path_.size()) {
      return refuse(fmt::format("these steps wait for each other: {} needs {}; rewire one",
                                fmt::join(std::span(path_).subspan(start), " needs "), wire.source.step));
    }
    CheckedStep& from = found->second.step;
    if (from.type == nullptr) return wire;

    const auto& outputs = from.type->schema.outputs;
    if (outputs.empty()) return refuse(fmt::format("{} has no output{}", from.name, offers(node, port)));
    if (dot == std::string::npos && outputs.size() > 1) {
      return refuse(fmt::format("{0} has the outputs {1}; write {0}.OUTPUT", from.name, listed(names_of(outputs))));
    }
    const std::string name = dot == std::string::npos ? outputs.front().name : text.substr(dot + 1);
    const auto output = std::ranges::find(outputs, name, &Port::name);
    if (output == outputs.end()) return refuse(unknown("output", name, names_of(outputs)));
    if (output->type != port.type) {
      return refuse(fmt::format("the input \"{}\" takes {}, but {} gives {}{}", port.name, port.type, text,
                                output->type, offers(node, port)));
    }
    if (scope_of_outputs(*from.type) != port.scope) {
      const auto scope = [](Scope s) { return s == Scope::photo ? "each photo" : "the whole lot"; };
      return refuse(fmt::format("the input \"{}\" takes a value for {}, but {} gives one for {}{}", port.name,
                                scope(port.scope), text, scope(scope_of_outputs(*from.type)), offers(node, port)));
    }
    if (from.type->scope == Scope::sequence && node.step.type->scope == Scope::photo) {
      return refuse(
          fmt::format("{} works in sequence, after the per-photo steps, so only summaries and other steps in sequence "
                      "can read it{}",
                      from.name, offers(node, port)));
    }
    const Traits& traits = from.traits[name];
    for (const auto& [trait_name, trait] : registry_.traits()) {
      const bool is_unwanted = !trait.if_unwanted.empty() && !contains(port.required_traits, trait_name);
      if (is_unwanted && traits.has(trait_name)) return refuse(about_step(trait.if_unwanted, from.name));
    }
    const bool are_known = !has_classes(port) || !traits.origin.empty();
    for (const std::string& trait : port.required_traits) {
      if (are_known && !traits.has(trait)) refuse(about_step(lack_of(trait, port), from.name));
    }
    wire.source.port = name;
    wire.traits = traits;
    return wire;
  }

  /// The mistake of wiring STEP to a port that requires a trait which it lacks.
  [[nodiscard]] std::string lack_of(const std::string& trait, const Port& port) const {
    const auto known = registry_.traits().find(trait);
    if (known != registry_.traits().end() && !known->second.if_missing.empty()) return known->second.if_missing;
    Names providers;
    for (const auto& [name, type] : registry_.steps()) {
      const auto provides = [&](const Port& output) { return contains(output.provided_traits, trait); };
      if (std::ranges::any_of(type.schema.outputs, provides)) providers.push_back(name);
    }
    return fmt::format("STEP lacks the trait {}, which the input {} requires{}", in_quotes(trait), in_quotes(port.name),
                       providers.empty() ? "" : "; put a step of type " + listed(providers, "or") + " in between");
  }

  [[nodiscard]] Names other_steps(const Node& node) const {
    Names names;
    for (const auto& [name, other] : nodes_) {
      if (&other != &node) names.push_back(name);
    }
    return names;
  }

  /// A clause that says where the port could get its values.
  [[nodiscard]] std::string offers(const Node& node, const Port& port) const {
    const auto fits = [&](const Step* type) {
      return type != nullptr && scope_of_outputs(*type) == port.scope &&
             (type->scope != Scope::sequence || node.step.type->scope != Scope::photo) &&
             std::ranges::count(type->schema.outputs, port.type, &Port::type) > 0;
    };
    Names names = other_steps(node);
    std::erase_if(names, [&](const std::string& name) { return !fits(nodes_.at(name).step.type); });
    if (!names.empty()) return "; did you mean " + listed(names, "or") + "?";
    for (const auto& [name, type] : registry_.steps()) {
      if (fits(&type) && &type != node.step.type) names.push_back(name);
    }
    return names.empty() ? "" : "; add a step of type " + listed(names, "or");
  }

  const Registry& registry_;
  std::optional<std::int64_t> budget_;
  std::vector<Diagnostic> diagnostics_;
  Validator validator_;
  std::map<std::string, Node> nodes_;
  Names path_;  // the steps that are waiting for their sources
  std::vector<Node*> order_;
  Pipeline::Loading loading_;
  std::int64_t unloadable_bytes_ = 0;
};

int stated_bit_depth(std::span<const CheckedStep> steps) {
  int stated = 0;
  for (const CheckedStep& step : steps) {
    const int own = step.own_traits.value<int>(Pipeline::bit_depth_trait);
    if (own == 0) continue;
    if (stated != 0)
      throw InvalidPipeline({{step.where, step.name + ": another step states the bit depth too; keep one"}});
    stated = own;
  }
  return stated;
}

}  // namespace

Pipeline::Pipeline(const PipelineSpec& spec, Registry registry, std::optional<std::int64_t> budget_bytes) {
  auto graph = std::make_shared<Graph>();
  graph->spec = spec;
  graph->registry = std::move(registry);
  if (!spec.where.file.empty()) graph->files.push_back(std::filesystem::absolute(spec.where.file));
  Checker(spec, graph->registry, budget_bytes).fill(*graph);
  graph->bit_depth = stated_bit_depth(graph->steps);
  graph_ = std::move(graph);
}

bool Pipeline::is_as_checked(const std::filesystem::path& file) const {
  const auto checked = graph_->stamps.find(file);
  return checked == graph_->stamps.end() || checked->second == light_stamp_of(file);
}

std::size_t Pipeline::model_count() const {
  return std::ranges::count_if(steps(), [](const CheckedStep& step) { return static_cast<bool>(step.unload); });
}

}  // namespace velours
