#include "engine/validate.hpp"

#include "base/text.hpp"
#include "support/files.hpp"
#include "support/mistakes.hpp"

using namespace velours;
using namespace velours::test;

namespace {

/// The value in its one spelling, or the first mistake.
std::string validated(const Shape& shape, Setting value) {
  std::vector<Diagnostic> diagnostics;

  const std::vector<Param> schema{{.name = "p", .shape = shape, .help = "", .required = true}};
  const Setting params = Validator(diagnostics).params("s", {}, Setting::map({{"p", std::move(value)}}), schema);
  return diagnostics.empty() ? params["p"].describe() : diagnostics.front().message;
}

}  // namespace

TEST_CASE("numbers are decimal, finite and in range") {
  CHECK(validated(Shape::integer(0), "010") == "10");
  CHECK(validated(Shape::integer(0), "1e3") == "1000");
  CHECK(validated(Shape::number(), "+.50") == "0.5");
  for (const char* wrong : {".nan", "nan", "inf", "1e999", "0x10", "1 000", "5 px", "", "50%"}) {
    CAPTURE(wrong);
    CHECK_CONTAINS(validated(Shape::number(), wrong), "expected a number");
  }
  CHECK_CONTAINS(validated(Shape::integer(0), "2.5"), "expected a whole number");
  CHECK_CONTAINS(validated(Shape::integer(0), "3000000000"), "expected a whole number");
  CHECK_CONTAINS(validated(Shape::number(), "0,5"), "with a point, not a comma");
}

TEST_CASE("a fraction may be a percentage") {
  CHECK(validated(Shape::fraction(), "0.7%") == "0.007");
  CHECK(validated(Shape::fraction(), "2.5 %") == "0.025");
  CHECK_CONTAINS(validated(Shape::fraction(), "2.5"), "for a percentage, write 2.5%");
  CHECK_CONTAINS(validated(Shape::fraction(), "101%"), "expected a number from 0 to 1");
}

TEST_CASE("flags and choices ignore letter case") {
  CHECK(validated(Shape::flag(), "Yes") == "true");
  CHECK(validated(Shape::flag(), "FALSE") == "false");
  CHECK_CONTAINS(validated(Shape::flag(), "maybe"), "expected true or false");
  CHECK(validated(Shape::choice({"fp32", "bf16"}), "BF16") == "bf16");
  CHECK_CONTAINS(validated(Shape::choice({"keep", "blank"}), "black"), "did you mean \"blank\"?");
}

TEST_CASE("lists, maps and records are checked to the bottom") {
  const Shape limits = Shape::map(Shape::record({{"max", Shape::fraction()}}));
  const auto limit = [](std::vector<Setting::Entry> bounds) {
    return Setting::map({{"metal", Setting::map(std::move(bounds))}});
  };
  CHECK(validated(limits, limit({{"max", "1%"}})) == "{metal: {max: 0.01}}");
  CHECK(validated(limits, limit({{"max", -1}})) == "s.p.metal.max: expected a number from 0 to 1, but found \"-1\"");
  CHECK_CONTAINS(validated(limits, limit({{"mx", 1}})), "did you mean \"max\"?");
  CHECK_CONTAINS(validated(limits, limit({{"max", 0}, {"5", {}}})), "with a point, not a comma");
  CHECK_CONTAINS(validated(limits, limit({{"max", {}}})), "found nothing");
  CHECK_CONTAINS(validated(limits, "metal"), "expected {name: {max: a number from 0 to 1}, …}");
  CHECK(validated(Shape::list(Shape::text()), "metal") == "[metal]");
  CHECK_CONTAINS(validated(Shape::list(Shape::text()), Setting::list({"a", {}})), "found nothing");
  CHECK_CONTAINS(validated(Shape::text(), {}), "is missing");
}

TEST_CASE("a file is relative to the file that names it, with either slash") {
  const Scratch scratch;
  const std::string model = scratch.write("models/belt.pt", "").string();
  const Location line{(scratch / "pipeline.yaml").string(), 3};
  CHECK(validated(Shape::file(), Setting("models/belt.pt").at(line)) == model);
  CHECK(validated(Shape::file(), Setting("models\\belt.pt").at(line)) == model);
  CHECK(validated(Shape::file(), model) == model);
  CHECK_CONTAINS(validated(Shape::file(), Setting("models/Belt.PT").at(line)), "did you mean \"belt.pt\"?");
  CHECK_CONTAINS(validated(Shape::file(), Setting("models").at(line)), "is a folder");
}

TEST_CASE("a suggestion is made only for a near miss") {
  const std::vector<std::string> names{"cardboard", "metal", "min_score", "plastic"};
  CHECK(nearest("meatl", names) == "metal");
  CHECK(nearest("PLASTIC", names) == "plastic");
  CHECK(nearest("score", names) == "min_score");
  CHECK(unknown("class", "glass", names) == "unknown class \"glass\"; use cardboard, metal, min_score or plastic");
}
