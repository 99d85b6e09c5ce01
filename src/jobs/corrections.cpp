#include "jobs/corrections.hpp"

#include "base/json.hpp"
#include "steps/crop_files.hpp"
#include "velours/composition.hpp"

namespace velours::job {
namespace {

/// A correction, once it has found its object among a photo's results.
struct Change {
  int id = 0;
  std::string class_name;  // empty to remove it
  std::optional<Mask> added = {};
  std::optional<int> replaced = {};  // by the added one

  /// For instances and crops alike.
  template <class Item>
  void make(std::vector<Item>& items, std::vector<Item>& removed, int Item::* own_id) const {
    std::erase_if(items, [&](const Item& one) { return one.*own_id == replaced; });
    const auto item = std::ranges::find(items, id, own_id);
    if (item == items.end()) return;
    item->is_corrected = true;
    if (!class_name.empty()) {
      item->class_name = class_name;
      return;
    }
    removed.push_back(std::move(*item));
    items.erase(item);
  }

  [[nodiscard]] Instances made_in(Instances instances) const {
    if (added) {
      for (Instance& one : instances.items) one.mask = subtract(one.mask, *added);
      std::erase_if(instances.items, [](const Instance& one) { return one.mask.empty(); });
      instances.items.push_back({id, class_name, 1, Box::of(added->bounds()), *added});
    }
    make(instances.items, instances.removed, &Instance::id);
    return instances;
  }

  [[nodiscard]] Crops made_in(Crops crops) const {
    if (added) crops.items.push_back({id, class_name, added->bounds()});
    make(crops.items, crops.removed, &Crop::instance_id);
    return crops;
  }
};

/// An object is known by its outline, as another model numbers them otherwise. None if nothing is left to do.
std::optional<Change> locate(const Instances& instances, const ReviewFile::StoredCorrection& stored,
                             const std::string& class_name) {
  if (stored.mask.size() != instances.photo_size) return std::nullopt;
  const Correction& correction = stored.correction;
  const auto likeness = [&](const Instance& one) {
    return std::pair(iou(one.mask, stored.mask), one.id == correction.object);
  };
  const auto best = std::ranges::max_element(instances.items, {}, likeness);
  const bool is_found = best != instances.items.end() && likeness(*best).first >= 0.5;
  if (is_found && !correction.from.empty()) return Change{best->id, class_name};

  // An object that a person renamed is there, even if a new model misses it. One that was added may have been undone.
  const bool was_added = correction.object >= first_added_id;
  if (class_name.empty() || (was_added && !correction.from.empty())) return std::nullopt;
  int id = was_added ? correction.object : first_added_id + static_cast<int>(correction.number);
  while (std::ranges::count(instances.items, id, &Instance::id) > 0) ++id;
  return Change{id, class_name, stored.mask, is_found ? std::optional(best->id) : std::nullopt};
}

}  // namespace

std::optional<Source> instances_behind(const Pipeline& pipeline, const CheckedStep& step) {
  const auto port = std::ranges::find(step.type->schema.inputs, Instances::type_name, &Port::type);
  if (port == step.type->schema.inputs.end() || step.wires.at(port->name).empty()) return std::nullopt;
  const Source& source = step.wires.at(port->name).front().source;
  const CheckedStep& from = *std::ranges::find(pipeline.steps(), source.step, &CheckedStep::name);
  return from.type->scope == Scope::photo ? source : instances_behind(pipeline, from);
}

std::optional<ReviewedObjects> ReviewedObjects::of(const Pipeline& pipeline) {
  std::optional<ReviewedObjects> chosen;
  for (const CheckedStep& step : pipeline.steps()) {
    for (const Port& port : step.type->schema.outputs) {
      const bool is_chosen = chosen && !chosen->compositions.empty();
      if (!is_chosen && port.type == Instances::type_name && step.type->scope == Scope::photo)
        chosen = ReviewedObjects{{step.name, port.name}};
      const auto source = port.type == Composition::type_name ? instances_behind(pipeline, step) : std::nullopt;
      if (source && !is_chosen) chosen = {.source = *source, .rest = step.params["rest"].text()};
      if (source && chosen->source == *source) chosen->compositions.push_back(step.name);
    }
  }
  if (!chosen) return chosen;
  const std::string& origin = std::ranges::find(pipeline.steps(), chosen->source.step, &CheckedStep::name)
                                  ->traits.at(chosen->source.port)
                                  .origin;
  for (const CheckedStep& step : pipeline.steps()) {
    if (step.own_traits.has(steps::sorts_crops_trait)) chosen->sorting_steps.push_back(step.name);
    for (const auto& [port, traits] : step.traits) {
      if (step.type->scope == Scope::photo && traits.origin == origin)
        chosen->outputs[{step.name, port}] = traits.classes.value_or(Names());
    }
  }
  return chosen;
}

std::optional<ReviewedObjects> ReviewedObjects::parse(const std::string& note) {
  if (note.empty()) return std::nullopt;
  const Json json = Json::parse(note);
  ReviewedObjects objects{{json.at("step"), json.at("port")}, {}, {}, json.at("rest"), json.at("sorting_steps")};
  if (const std::string first = json.at("composition"); !first.empty()) objects.compositions = {first};
  for (const Json& output : json.at("outputs"))
    objects.outputs[{output.at(0), output.at(1)}] = output.at(2).get<Names>();
  return objects;
}

std::string ReviewedObjects::note() const {
  Json list = Json::array();
  for (const auto& [output, classes] : outputs) list.push_back(Json::array({output.step, output.port, classes}));
  return json_text({{"step", source.step},
                    {"port", source.port},
                    {"outputs", list},
                    {"composition", composition()},
                    {"rest", rest},
                    {"sorting_steps", sorting_steps}});
}

Names ReviewedObjects::choices() const {
  Names names = outputs.at(source);
  if (!rest.empty()) add_once(names, rest);
  return names;
}

const Instances& ReviewedObjects::in(const Results& results) const {
  return results.get<Instances>(source.step + "." + source.port);
}

bool ReviewedObjects::correct(Results& results, const ReviewFile::StoredCorrection& stored) const {
  const std::string& wanted = stored.correction.to;
  if (!wanted.empty() && !contains(choices(), wanted)) return false;
  // What no object covers is `rest`.
  const std::optional<Change> change = locate(in(results), stored, contains(outputs.at(source), wanted) ? wanted : "");
  for (auto& [output, value] : results.values) {
    const auto classes = outputs.find(output);
    if (!change || classes == outputs.end()) continue;
    if (value.type() == Crops::type_name) value = Value::of(change->made_in(value.get<Crops>()));
    // An earlier step may have other names for the classes.
    if (value.type() == Instances::type_name && (change->class_name.empty() || contains(classes->second, wanted)))
      value = Value::of(change->made_in(value.get<Instances>()));
  }
  return true;
}

}  // namespace velours::job
