#include "steps/rig.hpp"

using namespace velours;
using namespace velours::test;

TEST_CASE("crop chooses by class, score and area") {
  Rig rig;
  StepSpec& crop = rig.spec.add("crop", "crop").in("instances", "found");
  std::vector<int> expected;
  SUBCASE("everything by default") { expected = {1, 2, 3, 4}; }
  SUBCASE("one score") {
    crop.set("min_score", 0.7);
    expected = {1, 3, 4};
  }
  SUBCASE("a score by class, which leaves other classes out") {
    crop.set("min_score", Setting::map({{"metal", 0.7}, {"plastic", 0.95}}));
    expected = {1};
  }
  SUBCASE("classes") {
    crop.set("classes", names({"rail", "plastic"}));
    expected = {3, 4};
  }
  SUBCASE("area") {
    crop.set("min_area", 4);
    expected = {3};
  }
  const Results results = rig.process(
      {{"metal", 0.7F}, {"metal", 0.69F}, {"plastic", 0.9F, {0, 0, 2, 2}}, {"rail"}, {"rail", 1, {20, 0, 30, 5}}});
  CHECK(each(results.get<Crops>("crop").items, &Crop::instance_id) == expected);
}

TEST_CASE("a crop with a margin stays in the photo, and is a view unless blanked") {
  Rig rig;
  rig.spec.add("kept", "crop").in("instances", "found").set("margin", 0.5);
  rig.spec.add("blanked", "crop").in("instances", "found").set("margin", 0.5).set("background", "blank");
  const Results results = rig.process({{"metal", 1, {1, 4, 5, 6}}});
  const Image photo = gradient_photo("").pixels();

  const Crop& kept = results.get<Crops>("kept").items.at(0);
  CHECK(kept.rect == Rect{0, 3, 7, 7});
  CHECK(crop_pixels(photo, kept).row(0) == photo.row(3));

  const Image blanked = crop_pixels(photo, results.get<Crops>("blanked").items.at(0));
  for (int y = 3; y < 7; ++y) {
    for (std::ptrdiff_t x = 0; x < 7; ++x) {
      const bool on_object = x >= 1 && x < 5 && y >= 4 && y < 6;
      CHECK(blanked.row(y - 3)[3 * x] == (on_object ? x + 1 : 0));
      CHECK(blanked.row(y - 3)[3 * x + 1] == (on_object ? y + 1 : 0));
    }
  }
}

TEST_CASE("crop's classes are checked") {
  Rig rig;
  rig.spec.add("crop", "crop").in("instances", "found").set("min_score", Setting::map({{"metl", 0.5}}));
  CHECK(rig.mistakes() == "crop: unknown class \"metl\"; did you mean \"metal\"?");
  rig.spec.steps.back().set("classes", "rail").set("min_score", Setting::map({{"metal", 0.5}}));
  CHECK(rig.mistakes() == "crop: classes and min_score leave no class to crop");
}
