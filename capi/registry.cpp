#include "handles.hpp"
#include "host_step.hpp"
#include "shapes.hpp"

using namespace velours;
using namespace velours::capi;

struct velours_step_type : Handle {
  explicit velours_step_type(HostStepType held) : type(std::move(held)) {}

  HostStepType type;
};

namespace {

static_assert(static_cast<int>(Arity::optional) == VELOURS_OPTIONAL &&
              static_cast<int>(Arity::any_number) == VELOURS_ANY_NUMBER);

velours_schema describe_step(const Step& step, Arena& arena) {
  const auto port = [](const Port& own) {
    return velours_port{own.name.c_str(), own.type.c_str(), own.help.c_str(), static_cast<int32_t>(own.arity),
                        own.scope == Scope::lot ? 1 : 0};
  };
  const auto param = [&](const Param& own) {
    return velours_param{own.name.c_str(), arena.keep(shape_json(own.shape)), own.help.c_str(),
                         own.default_value ? arena.keep(value_json(own.default_value, own.shape)) : nullptr,
                         own.required ? 1 : 0};
  };
  const Schema& schema = step.schema;
  return {schema.type.c_str(),
          schema.help.c_str(),
          schema.version,
          step.scope == Scope::lot ? 1 : 0,
          arena.keep(converted(schema.inputs, port)),
          schema.inputs.size(),
          arena.keep(converted(schema.outputs, port)),
          schema.outputs.size(),
          arena.keep(converted(schema.params, param)),
          schema.params.size()};
}

Port read_port(const velours_port& port) {
  if (port.arity < VELOURS_ONE || port.arity > VELOURS_ANY_NUMBER) throw InvalidArgument("a port has an unknown arity");
  return {text(port.name, "a port's name"), text(port.type, "a port's type"), text_or_empty(port.help),
          static_cast<Arity>(port.arity), port.of_lot != 0 ? Scope::lot : Scope::photo};
}

Param read_param(const velours_param& param) {
  return {text(param.name, "a parameter's name"), parse_shape(text(param.shape, "a parameter's shape")),
          text_or_empty(param.help), parse_value(text_or_empty(param.default_value)), param.required != 0};
}

HostStepType read_step_type(const velours_schema* schema, const velours_step_callbacks* callbacks, void* user) {
  const velours_schema& given = need(schema, "schema");
  if (need(callbacks, "callbacks").process == nullptr) throw InvalidArgument("a step needs a `process` callback");
  if ((given.is_summary != 0) != (callbacks->finish != nullptr)) {
    throw InvalidArgument("a summary, and only a summary, needs a `finish` callback");
  }
  Schema own{text(given.type, "type"),
             text_or_empty(given.help),
             converted(array(given.inputs, given.input_count, "inputs"), read_port),
             converted(array(given.outputs, given.output_count, "outputs"), read_port),
             converted(array(given.params, given.param_count, "params"), read_param),
             given.version};
  return {std::move(own), given.is_summary != 0 ? Scope::lot : Scope::photo, *callbacks, user};
}

void add_step(velours_registry* registry, const HostStepType& type) {
  need(registry, "registry").registry.add(host_step(type));
  registry->describe();
}

/// Takes over the handle that a callback made, whether or not it then failed.
template <class H>
std::unique_ptr<H> received(const auto& callback) {
  std::unique_ptr<H> owned;
  call_host([&] {
    H* made = nullptr;
    const velours_status status = callback(&made);
    if (made != nullptr) owned.reset(&need(made, "what the callback gave"));
    return status;
  });
  need(owned.get(), "what the callback gave");
  return owned;
}

}  // namespace

velours_registry::velours_registry(Registry held) : registry(std::move(held)) { describe(); }

void velours_registry::describe() {
  Arena fresh;
  schemas = converted(registry.steps(), [&](const auto& entry) { return describe_step(entry.second, fresh); });
  arena = std::move(fresh);
}

velours_status velours_registry_new(velours_registry** registry) {
  return guarded([&] { give(registry, standard_registry); });
}

velours_status velours_registry_add_type(velours_registry* registry, const char* name, const char* help,
                                         const velours_type_callbacks* callbacks, void* user) {
  return guarded_arguments([&] {
    DataType type{text(name, "name"), text_or_empty(help)};
    if (callbacks != nullptr) {
      if (callbacks->save == nullptr || callbacks->load == nullptr)
        throw InvalidArgument("a type needs both save and load");
      type.save = [save = callbacks->save, user](const Value& value) {
        void* object = value.get<HostObject>().object.get();
        return received<velours_bytes>([&](velours_bytes** bytes) { return save(user, object, bytes); })->bytes;
      };
      type.load = [load = callbacks->load, user](std::string_view bytes) {
        return received<velours_value>(
                   [&](velours_value** value) { return load(user, bytes.data(), bytes.size(), value); })
            ->value;
      };
    }
    need(registry, "registry").registry.add(std::move(type));
  });
}

velours_status velours_registry_add_step(velours_registry* registry, const velours_schema* schema,
                                         const velours_step_callbacks* callbacks, void* user) {
  return guarded_arguments([&] { add_step(registry, read_step_type(schema, callbacks, user)); });
}

velours_status velours_step_type_new(const velours_schema* schema, const velours_step_callbacks* callbacks, void* user,
                                     velours_step_type** type) {
  return guarded_arguments([&] { give(type, [&] { return read_step_type(schema, callbacks, user); }); });
}

velours_status velours_step_type_set_in_sequence(velours_step_type* type) {
  return guarded([&] {
    HostStepType& own = need(type, "type").type;
    if (own.scope == Scope::lot || own.memory_need != nullptr) {
      throw InvalidArgument("a summary, or a step with a memory need, cannot be in sequence");
    }
    own.scope = Scope::sequence;
  });
}

velours_status velours_step_type_set_memory_need(velours_step_type* type,
                                                 velours_status (*bytes_needed)(void* state, velours_call* call,
                                                                                int64_t* bytes)) {
  return guarded([&] {
    HostStepType& own = need(type, "type").type;
    if (own.scope != Scope::photo) throw InvalidArgument("only a per-photo step can state a memory need");
    own.memory_need = bytes_needed;
  });
}

velours_status velours_step_type_require_trait(velours_step_type* type, const char* input, const char* trait) {
  return guarded([&] {
    named(need(type, "type").type.schema.inputs, input, "input").required_traits.push_back(text(trait, "trait"));
  });
}

velours_status velours_step_type_provide_trait(velours_step_type* type, const char* output, const char* trait) {
  return guarded([&] {
    named(need(type, "type").type.schema.outputs, output, "output").provided_traits.push_back(text(trait, "trait"));
  });
}

velours_status velours_registry_add_step_type(velours_registry* registry, const velours_step_type* type) {
  return guarded_arguments([&] { add_step(registry, need(type, "type").type); });
}

velours_status velours_registry_schemas(const velours_registry* registry, const velours_schema** schemas,
                                        size_t* count) {
  return guarded([&] { lend(need(registry, "registry").schemas, schemas, count); });
}
