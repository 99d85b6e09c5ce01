#include "host_step.hpp"

#include <cmath>

#include "base/names.hpp"
#include "base/text.hpp"
#include "engine/gpu.hpp"
#include "handles.hpp"
#include "shapes.hpp"

using namespace velours;
using namespace velours::capi;

namespace {

/// One use of a host's step type in a pipeline.
struct Configured : HostStepType {
  Setting params = {};
  std::string params_json = {};
};

/// What one callback may reach. The rest is null.
struct Reach {
  Check* check = nullptr;
  const Inputs* inputs = nullptr;
  Outputs* outputs = nullptr;
  const Lot* lot = nullptr;
  std::optional<OutputFolder*> folder = {};
};

}  // namespace

struct velours_call : Handle {
  velours_call(const Configured& configured, const Reach& its_reach) : step(configured), reach(its_reach) {}

  const Configured& step;
  const Reach reach;
  mutable Arena arena;
  std::size_t batch_size = 0;  // the latest that the callback was given
};

namespace {

/// The host's state for one step in one session.
class HostState {
 public:
  HostState(std::shared_ptr<const Configured> step, const Reach& reach) : step_(std::move(step)), state_(step_->user) {
    if (step_->callbacks.open == nullptr) return;
    velours_call call(*step_, reach);
    call_host([&] { return step_->callbacks.open(step_->user, &call, &state_); });
  }
  HostState(const HostState&) = delete;
  HostState& operator=(const HostState&) = delete;
  ~HostState() {
    if (step_->callbacks.open != nullptr && step_->callbacks.close != nullptr) step_->callbacks.close(state_);
  }

  void process(const Reach& reach) { invoke(step_->callbacks.process, reach); }
  void finish(const Reach& reach) { invoke(step_->callbacks.finish, reach); }

  [[nodiscard]] MemoryNeed need(const Inputs& inputs) const {
    if (step_->memory_need == nullptr) return {};
    velours_call call(*step_, {.inputs = &inputs});
    std::int64_t bytes = 0;
    call_host([&] { return step_->memory_need(state_, &call, &bytes); });
    // Far above any machine's memory, and far below an overflow in the session's sums.
    constexpr std::int64_t most = std::int64_t{1} << 56U;
    if (bytes < 0) throw Error("its memory need is negative");
    return {std::min(bytes, most), call.batch_size == 0 ? "" : counted(call.batch_size, "item") + " at a time"};
  }

 private:
  void invoke(velours_status (*callback)(void*, velours_call*), const Reach& reach) {
    velours_call call(*step_, reach);
    call_host([&] { return callback(state_, &call); });
  }

  std::shared_ptr<const Configured> step_;
  void* state_;
};

class HostPhotoStep : public PhotoStep {
 public:
  explicit HostPhotoStep(std::shared_ptr<const Configured> step) : state_(std::move(step), {}) {}

  void run(const Inputs& inputs, Outputs& outputs) override {
    state_.process({.inputs = &inputs, .outputs = &outputs});
  }

  void open(const Resources& /*resources*/) override { is_open_ = true; }
  [[nodiscard]] MemoryNeed need(const Inputs& inputs) const override {
    return is_open_ ? state_.need(inputs) : MemoryNeed();
  }

 private:
  HostState state_;
  bool is_open_ = false;
};

class HostSequenceStep : public SequenceStep {
 public:
  explicit HostSequenceStep(std::shared_ptr<const Configured> step) : state_(std::move(step), {}) {}

  void run(const Inputs& inputs, Outputs& outputs) override {
    state_.process({.inputs = &inputs, .outputs = &outputs});
  }

 private:
  HostState state_;
};

class HostSummary : public Summary {
 public:
  explicit HostSummary(std::shared_ptr<const Configured> step) : step_(std::move(step)) {}

  void begin(OutputFolder* folder) override {
    folder_ = folder;
    state_.emplace(step_, Reach{.folder = folder});
  }
  void add(const Inputs& inputs) override { state_->process({.inputs = &inputs, .folder = folder_}); }
  void finish(const Inputs& inputs, const Lot& lot, Outputs& outputs) override {
    state_->finish({.inputs = &inputs, .outputs = &outputs, .lot = &lot, .folder = folder_});
  }

 private:
  std::shared_ptr<const Configured> step_;
  OutputFolder* folder_ = nullptr;
  std::optional<HostState> state_;
};

std::shared_ptr<const Configured> configure(Configured step, Check& check) {
  std::vector<std::pair<std::string, Shape>> fields;
  step.params = Setting::map({});
  for (const Param& param : step.schema.params) {
    step.params.set({param.name, check[param]});
    fields.emplace_back(param.name, param.shape);
  }
  step.params_json = fields.empty() ? "{}" : value_json(step.params, Shape::record(fields));
  if (step.callbacks.check != nullptr) {
    velours_call call(step, {.check = &check});
    call_host([&] { return step.callbacks.check(step.user, &call); });
  }
  return std::make_shared<const Configured>(std::move(step));
}

template <class T>
T& reached(T* part, const char* where) {
  if (part == nullptr) throw InvalidArgument(std::string("this may only be called in ") + where);
  return *part;
}

const Setting& param_of(const velours_call* call, const char* param) {
  const Configured& step = need(call, "call").step;
  return step.params[named(step.schema.params, param, "parameter").name];
}

Check& check_of(const velours_call* call) { return reached(need(call, "call").reach.check, "`check`"); }

Outputs& outputs_of(const velours_call* call) {
  return reached(need(call, "call").reach.outputs, "`process`, or for a summary in `finish`");
}

const Inputs& inputs_of(const velours_call* call) {
  return reached(need(call, "call").reach.inputs, "`process` or `finish`");
}

std::span<const Value> values_of(const velours_call* call, const char* input) {
  const auto& values = inputs_of(call).values;
  const auto found = values.find(named(call->step.schema.inputs, input, "input").name);
  return found == values.end() ? std::span<const Value>() : found->second;
}

}  // namespace

Step capi::host_step(const HostStepType& type) {
  return {type.schema, type.scope, [type](Check& check) {
            return BodyFactory([step = configure({type}, check)]() -> std::unique_ptr<Body> {
              if (step->scope == Scope::lot) return std::make_unique<HostSummary>(step);
              if (step->scope == Scope::sequence) return std::make_unique<HostSequenceStep>(step);
              return std::make_unique<HostPhotoStep>(step);
            });
          }};
}

velours_status velours_call_number(const velours_call* call, const char* param, double* number) {
  return guarded([&] {
    const Setting& value = param_of(call, param);
    const bool is_flag = named(call->step.schema.params, param, "parameter").shape.kind == Shape::Kind::flag;
    if (value && !is_flag && !parse_number(value.text())) throw InvalidArgument(in_quotes(param) + " is not a number");
    need(number, "number") = value && is_flag ? static_cast<double>(value.flag()) : value.number(NAN);
  });
}

velours_status velours_call_text(const velours_call* call, const char* param, const char** text) {
  return guarded([&] {
    const Setting& value = param_of(call, param);
    if (value && value.text().empty()) throw InvalidArgument(in_quotes(param) + " is a list or a map; read it as JSON");
    need(text, "text") = value ? value.text().c_str() : nullptr;
  });
}

velours_status velours_call_params_json(const velours_call* call, const char** json) {
  return guarded([&] { need(json, "json") = need(call, "call").step.params_json.c_str(); });
}

velours_status velours_call_traits(velours_call* call, const char* input, const velours_traits** traits) {
  return guarded([&] {
    const Check& check = check_of(call);
    const auto& known = call->arena.make<Traits>(check.traits(named(call->step.schema.inputs, input, "input")));
    need(traits, "traits") = &call->arena.make<velours_traits>(view_of(known, call->arena));
  });
}

velours_status velours_call_declare(velours_call* call, const char* output, const velours_traits* traits) {
  return guarded([&] {
    Check& check = check_of(call);
    const auto [classes, class_count, disjoint] = need(traits, "traits");
    Traits declared{.disjoint = disjoint != 0};
    if (classes != nullptr) declared.classes = texts(classes, class_count, "classes");
    check.declare(named(call->step.schema.outputs, output, "output"), std::move(declared));
  });
}

velours_status velours_call_has_trait(const velours_call* call, const char* input, const char* trait, int32_t* has) {
  return guarded([&] {
    const Traits traits = check_of(call).traits(named(call->step.schema.inputs, input, "input"));
    need(has, "has") = traits.has(text(trait, "trait")) ? 1 : 0;
  });
}

velours_status velours_call_slice_time(velours_call* call, const char* rules_yaml) {
  return guarded_arguments([&] {
    Check& check = check_of(call);
    const Setting rules = parse_value(text(rules_yaml, "rules_yaml"));
    if (rules.kind() != Setting::Kind::map) throw InvalidArgument("the rules must be a map of time_split's parameters");
    slice_time(check, rules);
  });
}

velours_status velours_call_report(velours_call* call, const char* param, const char* mistake) {
  return guarded([&] {
    Check& check = check_of(call);
    check.error(param == nullptr ? check.where() : param_of(call, param).where(), text(mistake, "mistake"));
  });
}

velours_status velours_call_input_count(const velours_call* call, const char* input, size_t* count) {
  return guarded([&] { need(count, "count") = values_of(call, input).size(); });
}

velours_status velours_call_input(const velours_call* call, const char* input, size_t index, velours_value** value) {
  return guarded([&] {
    const auto values = values_of(call, input);
    if (index >= values.size())
      throw InvalidArgument(in_quotes(input) + " has " + counted(values.size(), "value") + " here");
    give(value, [&] { return values[index]; });
  });
}

velours_status velours_call_output(velours_call* call, const char* output, const velours_value* value) {
  return guarded([&] {
    Outputs& outputs = outputs_of(call);
    const Port& port = named(call->step.schema.outputs, output, "output");
    const Value& given = need(value, "value").value;
    if (given.type() != port.type) {
      throw InvalidArgument("the output " + in_quotes(output) + " takes " + port.type + ", not " + given.type());
    }
    outputs.values.insert_or_assign(port.name, given);
  });
}

velours_status velours_call_device(const velours_call* call, const char** device) {
  return guarded([&] {
    const Gpu* gpu = inputs_of(call).resources.gpu;
    need(device, "device") = call->arena.keep(gpu == nullptr ? "cpu" : "cuda:" + std::to_string(gpu->index()));
  });
}

velours_status velours_call_batch_size(velours_call* call, size_t usual, size_t* size) {
  return guarded([&] {
    const std::size_t fitting = inputs_of(call).resources.piece(usual);
    need(size, "size") = call->batch_size = fitting;
  });
}

velours_status velours_call_warn(velours_call* call, const char* warning) {
  return guarded([&] { outputs_of(call).warnings.push_back(text(warning, "warning")); });
}

velours_status velours_call_lot(const velours_call* call, const velours_lot** lot) {
  return guarded([&] {
    const Lot& ended = reached(need(call, "call").reach.lot, "`finish`");
    need(lot, "lot") = &call->arena.make<velours_lot>(view_of(ended, call->arena));
  });
}

velours_status velours_call_period(const velours_call* call, const char** period, int32_t* is_open) {
  return guarded([&] {
    const Lot& ended = reached(need(call, "call").reach.lot, "`finish`");
    need(period, "period");
    need(is_open, "is_open") = ended.is_open ? 1 : 0;
    *period = ended.period.c_str();
  });
}

velours_status velours_call_earlier_verdict(const velours_call* call, const char** verdict) {
  return guarded(
      [&] { need(verdict, "verdict") = reached(need(call, "call").reach.lot, "`finish`").earlier_verdict.c_str(); });
}

velours_status velours_call_write_file(velours_call* call, const char* name, const void* data, size_t size) {
  return guarded([&] {
    const auto& folder = need(call, "call").reach.folder;
    if (!folder)
      throw InvalidArgument("only a summary may write files, as a resumed job does not run the others again");
    if (*folder != nullptr) (*folder)->write(text(name, "name"), bytes_of(data, size));
  });
}
