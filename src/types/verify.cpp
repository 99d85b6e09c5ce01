#include "types/verify.hpp"

#include <fmt/format.h>

#include <set>

#include "base/names.hpp"
#include "base/text.hpp"
#include "velours/photo.hpp"

namespace velours {
namespace {

void expect_declared(const std::string& class_name, const Traits& traits) {
  if (!contains(*traits.classes, class_name)) {
    throw Error(fmt::format("it gave the class {}, but declared {}", in_quotes(class_name), listed(*traits.classes)));
  }
}

void expect_size_of_an_input(Size given, const Inputs& inputs) {
  std::optional<Size> expected;
  for (const auto& [port, values] : inputs.values) {
    for (const Value& value : values) {
      if (value.type() == Photo::type_name) expected = value.get<Photo>().size();
      if (value.type() == Instances::type_name) expected = value.get<Instances>().photo_size;
      if (expected == given) return;
    }
  }
  if (!expected) return;
  throw Error(fmt::format("it gave instances for a photo {} wide and {} high, but this one is {} wide and {} high",
                          given.width, given.height, expected->width, expected->height));
}

void expect_disjoint(const std::vector<Instance>& items) {
  for (auto a = items.begin(); a != items.end(); ++a) {
    for (auto b = items.begin(); b != a; ++b) {
      if (overlap_area(a->mask, b->mask) == 0) continue;
      throw Error(fmt::format("it declared its instances disjoint, but {} and {} overlap", b->id, a->id));
    }
  }
}

}  // namespace

void verify(const Instances& instances, const Traits& traits, const Inputs& inputs) {
  expect_size_of_an_input(instances.photo_size, inputs);
  std::set<int> ids;
  for (const Instance& instance : instances.items) {
    expect_declared(instance.class_name, traits);
    if (!ids.insert(instance.id).second) throw Error(fmt::format("it gave two instances the id {}", instance.id));
    const bool is_fraction = instance.score >= 0 && instance.score <= 1;
    if (!is_fraction) throw Error(fmt::format("it gave a score of {}, not from 0 to 1", instance.score));
    if (instance.mask.size() != instances.photo_size) throw Error("it gave a mask of another size than its photo");
    if (traits.has(trait::in_tiles) && instance.tile.empty()) {
      throw Error("it declared its instances in_tiles, but did not say in which tile it found each");
    }
  }
  if (traits.disjoint) expect_disjoint(instances.items);
}

void verify(const Crops& crops, const Traits& traits, const Inputs& /*inputs*/) {
  for (const Crop& crop : crops.items) expect_declared(crop.class_name, traits);
}

void verify(const Labels& labels, const Traits& traits, const Inputs& /*inputs*/) {
  if (labels.classes != traits.classes) {
    throw Error(
        fmt::format("it gave the classes {}, but declared {}", listed(labels.classes), listed(*traits.classes)));
  }
  for (const Label& label : labels.items) {
    // A little above 1 is rounding.
    const auto is_fraction = [](float probability) { return probability >= 0 && probability < 1.01F; };
    if (label.probabilities.size() != labels.classes.size() || !std::ranges::all_of(label.probabilities, is_fraction)) {
      throw Error("it did not give a probability from 0 to 1 for each class");
    }
  }
}

}  // namespace velours
