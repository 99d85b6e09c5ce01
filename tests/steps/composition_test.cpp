#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "steps/rig.hpp"
#include "support/files.hpp"

using namespace velours;
using namespace velours::test;

namespace {

struct Plant : Rig {
  using Rig::Rig;

  StepSpec& unique = spec.add("unique", "priority_nms").in("instances", "found");
  StepSpec& shares = spec.add("shares", "composition").in("instances", "unique");

  void limit(const std::string& name, const std::string& bound, double share) {
    shares.set("limits", Setting::map({{name, Setting::map({{bound, fmt::format("{:g}%", 100 * share)}})}}));
  }

  Composition finish() { return session().finish().get<Composition>("shares"); }
};

/// Whole rows of the belt, ten pixels each.
Object rows(std::string class_name, int from, int to) { return {std::move(class_name), 1, {0, from, 10, to}}; }

}  // namespace

TEST_CASE("pixels are pooled over photos, not averaged, and never counted twice") {
  Plant plant;
  plant.shares.set("ignore", "rail");
  plant.process({rows("metal", 0, 1)});
  plant.process({rows("cardboard", 0, 6), rows("cardboard", 4, 9), rows("rail", 9, 10)});
  plant.process({});
  const Composition lot = plant.finish();
  CHECK(each(lot.classes, &Share::name) == std::vector<std::string>{"cardboard", "metal", "plastic"});
  CHECK(each(lot.classes, &Share::area) == std::vector<std::int64_t>{90, 10, 0});
  CHECK(each(lot.classes, &Share::count) == std::vector<std::int64_t>{2, 1, 0});
  CHECK(lot.share("metal").area_share == 0.1);
  CHECK(lot.share("plastic").area_share == 0);
  CHECK(lot.empty_photos == 1);
  CHECK(lot.verdict == Verdict::none);
}

TEST_CASE("rest takes the pixels that nothing covers, ignored objects included") {
  Plant plant;
  plant.shares.set("ignore", "rail").set("rest", "paper");
  std::int64_t assumed = 70;
  SUBCASE("of the whole photo") {}
  SUBCASE("of a rectangle, cut to the photo") {
    plant.shares.set("region", names({0, 1, 5, 50}));
    assumed = 35;
  }
  SUBCASE("of a polygon") {
    plant.shares.set("region",
                     names({names({0, 0}), names({4, 0}), names({4, 4}), names({2, 4}), names({2, 6}), names({0, 6})}));
    assumed = 12;
  }
  plant.process({rows("metal", 0, 2), rows("rail", 9, 10)});
  const Composition lot = plant.finish();
  CHECK(lot.assumed_area == assumed);
  CHECK(lot.share("paper").area == assumed);
  CHECK(lot.area == assumed + 20);
  CHECK_CONTAINS(lot.remarks().at(0), "is assumed to be paper");
}

TEST_CASE("a region off the photo, or a class that was never declared, is an error and not a zero") {
  Plant plant;
  plant.shares.set("rest", "paper").set("region", names({20, 20, 30, 30}));
  CHECK_THROWS_WITH(plant.process({}), "shares: region lies outside a photo of 10×10");
  CHECK_THROWS_WITH_AS(plant.process({{"glass"}}), doctest::Contains("found: it gave the class \"glass\""), PhotoError);
}

TEST_CASE("groups hold each class once, and grammage weighs the areas") {
  Plant plant;
  plant.shares.set("ignore", "rail")
      .set("groups", Setting::map({{"unwanted", names({"non_paper", "cardboard", "metal"})},
                                   {"non_paper", names({"metal", "plastic"})}}))
      .set("grammage", Setting::map({{"cardboard", 100}, {"metal", 600}, {"plastic", 100}}));
  plant.process({rows("metal", 0, 1), rows("plastic", 1, 2), rows("cardboard", 2, 5)});
  const Composition lot = plant.finish();
  CHECK(lot.share("unwanted").area == 50);
  CHECK(lot.share("non_paper").count == 2);
  CHECK(lot.share("non_paper").area_share == 0.4);
  CHECK(lot.share("non_paper").estimated_mass_share == 0.7);
}

TEST_CASE("the verdict") {
  Plant plant;
  plant.shares.set("stills", "count_all");
  const auto conclude = [&](const std::string& bound, double share, int photos = 400, bool with_failure = false) {
    plant.limit("metal", bound, share);
    for (int i = 0; i < photos; ++i) plant.process({rows("metal", 0, 1), rows("cardboard", 1, 10)});
    if (with_failure) plant.session().add_failure({"cut.jpg", "it is cut short"});
    return plant.finish();
  };
  SUBCASE("passes well below a maximum") { CHECK(conclude("max", 0.15).verdict == Verdict::pass); }
  SUBCASE("fails well above one") { CHECK(conclude("max", 0.07).verdict == Verdict::fail); }
  SUBCASE("passes well above a minimum") { CHECK(conclude("min", 0.07).verdict == Verdict::pass); }
  SUBCASE("fails well below one") { CHECK(conclude("min", 0.15).verdict == Verdict::fail); }
  SUBCASE("fails with one object where none is allowed") { CHECK(conclude("max", 0, 1).verdict == Verdict::fail); }
  SUBCASE("is open on the limit, however many photos follow") {
    const Composition lot = conclude("max", 0.1);
    CHECK(lot.verdict == Verdict::inconclusive);
    CHECK(!lot.limits[0].photos_to_settle);
  }
  SUBCASE("is open with few photos, and about as many more as it says settle it") {
    const Composition few = conclude("max", 0.15, 20);
    REQUIRE(few.verdict == Verdict::inconclusive);
    const auto more = static_cast<int>(few.limits[0].photos_to_settle.value());
    CHECK_CONTAINS(few.remarks().at(0), (std::to_string(more) + " more photos").c_str());
    CHECK(conclude("max", 0.15, 20 + more).verdict == Verdict::pass);
    CHECK(conclude("max", 0.15, 20 + more / 8).verdict == Verdict::inconclusive);
  }
  SUBCASE("is never a pass with a failed photo") {
    CHECK(conclude("max", 0.5, 400, true).verdict == Verdict::inconclusive);
  }
  SUBCASE("is still a fail with one") { CHECK(conclude("max", 0.05, 400, true).verdict == Verdict::fail); }
  SUBCASE("goes by mass if the limit does") {
    plant.shares.set("ignore", names({"plastic", "rail"}))
        .set("grammage", Setting::map({{"metal", 9}, {"cardboard", 1}}));
    plant.shares.set("limits", Setting::map({{"metal", Setting::map({{"max", "30%"}, {"by", "mass"}})}}));
    for (int i = 0; i < 400; ++i) plant.process({rows("metal", 0, 1), rows("cardboard", 1, 10)});
    CHECK_CONTAINS(plant.finish().remarks().at(0), "metal is 50.00% of the estimated mass");
  }
  SUBCASE("is never a pass without material") {
    plant.limit("metal", "max", 0.5);
    plant.process({});
    const Composition lot = plant.finish();
    CHECK(lot.verdict == Verdict::inconclusive);
    CHECK(!lot.share("metal").area_share);
  }
}

TEST_CASE("a capped photo is reported") {
  Plant plant;
  plant.process({rows("metal", 0, 1)}, "heap.jpg", true);
  CHECK(plant.finish().capped_photos == std::vector<std::string>{"heap.jpg"});
}

TEST_CASE("a printed share never seems to sit on its limit or on zero") {
  const Limit limit{.name = "metal", .max = 0.005};
  CHECK(percent(0.0504) == "5.04%");
  CHECK(percent(0.005, &limit) == "0.50%");
  CHECK(percent(0.005002, &limit) == "0.5002%");
  CHECK(percent(0.00001) == "0.001%");
  CHECK(to_string(Limit{.name = "", .max = 0.007}) == "at most 0.7%");
}

TEST_CASE("the files hold the figures, and names stay text") {
  const Scratch scratch;
  Plant plant({"=1+1", "a,\"b\"\n"});
  plant.limit("=1+1", "max", 1);
  plant.session({.folder = scratch.path()});
  plant.process({rows("=1+1", 0, 1), rows("a,\"b\"\n", 1, 4)});
  plant.finish();
  const std::string csv = contents(scratch / "shares.csv");
  CHECK(csv.starts_with("kind,name,count,area,area_share,estimated_mass_share,min,max,verdict,limit_by,area_low,"));
  CHECK_CONTAINS(csv, "\r\nclass,'=1+1,1,10,0.25,,,1,pass,area,");
  CHECK_CONTAINS(csv, "\r\nclass,\"a,\"\"b\"\"\n\",1,30,0.75,,,,,,");
  const auto json = nlohmann::json::parse(contents(scratch / "shares.json"));
  CHECK(json["classes"]["=1+1"]["area_share"] == 0.25);
  CHECK(json["verdict"] == "pass");

  plant.finish();
  CHECK(nlohmann::json::parse(contents(scratch / "shares.json"))["classes"]["=1+1"].at("area_share").is_null());
}

TEST_CASE("the check refuses what would make the figures wrong") {
  Plant plant;
  std::string expected;
  SUBCASE("overlap") {
    plant.shares.in("instances", "found");
    expected = "put a priority_nms step in between";
  }
  SUBCASE("a misspelt limit") {
    plant.limit("metl", "max", 0.1);
    expected = "did you mean \"metal\"?";
  }
  SUBCASE("a misspelt priority") {
    plant.unique.set("priority", "plastik");
    expected = "did you mean \"plastic\"?";
  }
  SUBCASE("a misspelt rest") {
    plant.shares.set("rest", "cardbaord");
    expected = "did you mean \"cardboard\"?";
  }
  SUBCASE("a limit on an ignored class") {
    plant.shares.set("ignore", "rail");
    plant.limit("rail", "max", 0.1);
    expected = "is ignored";
  }
  SUBCASE("a limit without bounds") {
    plant.shares.set("limits", Setting::map({{"metal", Setting::map({})}}));
    expected = "needs min or max";
  }
  SUBCASE("a limit by mass without a grammage") {
    plant.shares.set("limits", Setting::map({{"metal", Setting::map({{"max", "10%"}, {"by", "mass"}})}}));
    expected = "needs a `grammage`";
  }
  SUBCASE("a loop of groups") {
    plant.shares.set("groups", Setting::map({{"a", "b"}, {"b", "a"}}));
    expected = "contains itself";
  }
  SUBCASE("a group named as a class") {
    plant.shares.set("groups", Setting::map({{"metal", "plastic"}}));
    expected = "give the group another name";
  }
  SUBCASE("a missing grammage") {
    plant.shares.set("grammage", Setting::map({{"metal", 1}}));
    expected = "add cardboard, plastic and rail";
  }
  SUBCASE("a region without rest") {
    plant.shares.set("region", names({0, 0, 5, 5}));
    expected = "region only bounds `rest`";
  }
  SUBCASE("a region in fractions") {
    plant.shares.set("rest", "paper").set("region", names({0.1, 0.1, 0.9, 0.9}));
    expected = "in pixels";
  }
  CHECK_CONTAINS(plant.mistakes(), expected.c_str());
}
