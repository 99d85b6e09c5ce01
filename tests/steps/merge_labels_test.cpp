#include "steps/rig.hpp"

using namespace velours;
using namespace velours::test;

namespace {

using Names = std::vector<std::string>;

std::vector<Instance> merged(Rig& rig, const std::vector<Object>& objects) {
  return rig.process(objects).get<Instances>("merged").items;
}

StepSpec& add_merge(Rig& rig, const std::vector<Setting>& classifiers) {
  return rig.spec.add("merged", "merge_labels").in("instances", "found").in("labels", names(classifiers));
}

}  // namespace

TEST_CASE("the most confident opinion wins, the detector's included, and all are kept") {
  Rig rig;
  rig.add_classifier("a", {"metal", "paper"}, {{1, {0.1F, 0.9F}}, {2, {0.2F, 0.8F}}, {3, {0.25F, 0.75F}}});
  rig.add_classifier("b", {"metal", "paper"}, {{1, {0.95F, 0.05F}}});
  add_merge(rig, {"a", "b"});
  const auto items = merged(rig, {{"plastic", 0.5F}, {"plastic", 0.6F}, {"plastic", 0.75F}, {"plastic", 0.1F}});
  CHECK(each(items, &Instance::class_name) == Names{"metal", "paper", "plastic", "plastic"});
  CHECK(each(items, &Instance::score) == std::vector{0.95F, 0.8F, 0.75F, 0.1F});
  CHECK(each(items[0].opinions, &Opinion::step) == Names{"found", "a", "b"});
  CHECK(each(items[0].opinions, &Opinion::class_name) == Names{"plastic", "paper", "metal"});
  CHECK(items[3].opinions.size() == 1);
}

TEST_CASE("map translates, and classes that get one name add up") {
  Rig rig;
  rig.add_classifier("a", {"pet", "hdpe", "can"}, {{1, {0.3F, 0.3F, 0.4F}}});
  add_merge(rig, {"a"})
      .set("map", Setting::map({{"pet", "plastic"}, {"hdpe", "plastic"}, {"can", "metal"}, {"rail", "machine"}}));
  const auto items = merged(rig, {{"cardboard", 0.5F}, {"rail"}});
  CHECK(each(items, &Instance::class_name) == Names{"plastic", "machine"});
  CHECK(items[0].score == doctest::Approx(0.6));
}

TEST_CASE("a confirming classifier changes no class, and vetoes only what it knows") {
  Rig rig;
  rig.add_classifier("a", {"metal", "plastic", "paper"},
                     {{1, {1, 0, 0}}, {2, {0, 1, 0}}, {3, {0, 1, 0}}, {4, {0.3F, 0.4F, 0.3F}}});
  add_merge(rig, {"a"}).set("confirm", "a");
  const auto items = merged(rig, {{"metal", 0.4F}, {"metal", 0.4F}, {"cardboard", 0.4F}, {"metal", 0.4F}});
  CHECK(each(items, &Instance::id) == std::vector{1, 3, 4});
  CHECK(each(items, &Instance::score) == std::vector{0.4F, 0.4F, 0.4F});
}

TEST_CASE("a vetoing classifier drops or renames an object") {
  Rig rig;
  rig.add_classifier("a", {"paper", "reject"}, {{1, {0.8F, 0.2F}}, {2, {0.01F, 0.99F}}});
  StepSpec& merge = add_merge(rig, {"a"}).set("veto", Setting::map({{"a", "paper"}}));
  Names expected{"plastic"};
  SUBCASE("dropped") {}
  SUBCASE("renamed") {
    merge.set("vetoed_as", "paper");
    expected = {"paper", "plastic"};
  }
  SUBCASE("not sure enough") {
    merge.set("veto_score", 0.9);
    expected = {"metal", "plastic"};
  }
  CHECK(each(merged(rig, {{"metal", 0.9F}, {"plastic", 0.5F}}), &Instance::class_name) == expected);
}

TEST_CASE("merged class names flow on through the check") {
  Rig rig;
  rig.add_classifier("a", {"can", "paper"}, {});
  StepSpec& merge = add_merge(rig, {"a"}).set("map", Setting::map({{"can", "metal"}}));
  StepSpec& unique = rig.spec.add("unique", "priority_nms").in("instances", "merged").set("priority", names({"paper"}));
  CHECK(rig.mistakes().empty());

  std::string expected;
  SUBCASE("a translated name is gone") {
    unique.set("priority", "can");
    expected = "unique.priority: unknown class \"can\"";
  }
  SUBCASE("a misspelt key") {
    merge.set("map", Setting::map({{"cna", "metal"}}));
    expected = "did you mean \"can\"?";
  }
  SUBCASE("a misspelt target") {
    merge.set("map", Setting::map({{"can", "meatl"}}));
    expected = R"("meatl" would be a new class; did you mean "metal"?)";
  }
  SUBCASE("a twin in other letters") {
    merge.set("map", Setting::map({{"can", "Metal"}}));
    expected = "differ only in letter case";
  }
  SUBCASE("a classifier that is not wired") {
    merge.set("confirm", "b");
    expected = "unknown classifier \"b\"";
  }
  SUBCASE("a confirming classifier with other names") {
    merge.set("confirm", "a").set("map", {});
    expected = "a knows none of the instances' classes";
  }
  SUBCASE("a veto by a class that the classifier lacks") {
    merge.set("veto", Setting::map({{"a", "papr"}}));
    expected = "did you mean \"paper\"?";
  }
  CHECK_CONTAINS(rig.mistakes(), expected.c_str());
}
