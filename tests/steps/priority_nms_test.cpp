#include "steps/rig.hpp"

using namespace velours;
using namespace velours::test;

TEST_CASE("priority decides who owns a shared pixel, unless the favoured object is doubtful") {
  Rig rig;
  rig.spec.add("unique", "priority_nms").in("instances", "found").set("priority", names({"metal", "plastic"}));
  const auto owners = [&](float metal_score) {
    return rig.process({{"cardboard", 0.99F, {0, 0, 6, 1}}, {"metal", metal_score, {4, 0, 10, 1}}})
        .get<Instances>("unique")
        .items;
  };

  const auto sure = owners(0.5F);
  CHECK(each(sure, &Instance::id) == std::vector{2, 1});
  CHECK(sure.at(1).mask == Mask::from_rect(belt, {0, 0, 4, 1}));
  CHECK(sure.at(1).box == Box{0, 0, 4, 1});

  const auto doubtful = owners(0.49F);
  CHECK(each(doubtful, &Instance::id) == std::vector{1, 2});
  CHECK(doubtful.at(1).mask == Mask::from_rect(belt, {6, 0, 10, 1}));
}

TEST_CASE("iou and min_area drop duplicates and slivers") {
  Rig rig;
  StepSpec& unique = rig.spec.add("unique", "priority_nms").in("instances", "found");
  std::vector expected{1};
  SUBCASE("an IoU of 0.6 is a duplicate by default") {}
  SUBCASE("and none at an iou of 0.6") {
    unique.set("iou", 0.6);
    expected = {1, 2};
  }
  SUBCASE("but the four pixels left are too few") { unique.set("iou", 0.6).set("min_area", 5); }
  const Results results = rig.process({{"metal", 0.9F, {0, 0, 6, 1}}, {"plastic", 0.8F, {0, 0, 10, 1}}});
  CHECK(each(results.get<Instances>("unique").items, &Instance::id) == expected);
}
