#include "steps/rig.hpp"

using namespace velours;
using namespace velours::test;

namespace {

template <class T>
T stored_and_loaded(T value) {
  const DataType type = standard_registry().data_types().at(T::type_name);
  const std::string bytes = type.save(Value::of(std::move(value)));
  CHECK_THROWS_AS(type.load(std::string_view(bytes).substr(0, bytes.size() - 1)), Error);
  return type.load(bytes).template get<T>();
}

}  // namespace

TEST_CASE("stored values come back exactly") {
  const Mask mask = Mask::from_rect(belt, {1, 2, 3, 4});
  const Instance instance{3, "caf\xE9", 0.1F, {0.1F, 0.2F, 3.3F, 4.4F}, mask, {{"a", "b", 0.3F}}, true};
  const Instances instances = stored_and_loaded(Instances{belt, {instance}, true});
  const Instance& back = instances.items.at(0);
  CHECK((instances.capped && instances.photo_size == belt));
  CHECK(std::tie(back.id, back.class_name, back.score, back.box, back.mask, back.crowd) ==
        std::tie(instance.id, instance.class_name, instance.score, instance.box, instance.mask, instance.crowd));
  CHECK(back.opinions.at(0).score == 0.3F);

  const Crops crops = stored_and_loaded(Crops{{{1, "a", {1, 2, 3, 4}, mask}, {2, "b", {}}}});
  CHECK(each(crops.items, &Crop::foreground) == std::vector<std::optional<Mask>>{mask, std::nullopt});
  CHECK(crops.items[0].rect == Rect{1, 2, 3, 4});

  const Label label = stored_and_loaded(Labels{{"a", "b"}, {{5, {0.1F, 0.9F}, {-7.7F}}}}).items.at(0);
  CHECK(label.probabilities == std::vector{0.1F, 0.9F});
  CHECK(label.descriptor == std::vector{-7.7F});
}
