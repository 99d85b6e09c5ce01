#include <algorithm>
#include <random>

#include "base/names.hpp"
#include "engine/toy_steps.hpp"
#include "support/mistakes.hpp"

using namespace velours;
using namespace velours::test;

namespace {

std::string mistakes_of(const PipelineSpec& spec) { return mistakes(spec, toy_registry()); }

}  // namespace

TEST_CASE("steps come after their sources, whatever the order they were written in") {
  PipelineSpec spec;
  spec.add("z", "red");
  spec.add("m", "measure");
  spec.add("b", "sum").in("terms", Setting::list({"z", "m.height"}));
  spec.add("a", "total").in("number", "b");
  std::mt19937 random(1);
  for (int round = 0; round < 10; ++round) {
    std::ranges::shuffle(spec.steps, random);
    CHECK(names_of(Pipeline(spec, toy_registry()).steps()) == Names{"z", "m", "b", "a"});
  }
}

TEST_CASE("the check lists every mistake at once, in the order of the lines") {
  PipelineSpec spec;
  spec.add("a", "totl").where = {"p.yaml", 9};
  spec.add("b", "sum").params.set({"factr", 2, {"p.yaml", 2}});
  spec.add("c", "sum").set("factor", Setting(11).at({"p.yaml", 5}));
  CHECK(mistakes_of(spec) ==
        "p.yaml:2: b: unknown parameter \"factr\"; did you mean \"factor\"?\n"
        "p.yaml:5: c.factor: expected a number from 0 to 10, but found \"11\"\n"
        "p.yaml:9: a: unknown step type \"totl\"; did you mean \"total\"?");
}

TEST_CASE("each kind of wrong wire is named, once") {
  PipelineSpec spec;
  spec.add("first", "red");
  spec.add("size", "measure");
  StepSpec& step = spec.add("t", "total");
  std::string expected;

  SUBCASE("missing") {
    expected = "t: the input \"number\" is not wired; add `in: {number: STEP}`; did you mean first or size?";
  }
  SUBCASE("unknown port") {
    step.in("numbr", "first");
    expected = R"(t: unknown input "numbr"; did you mean "number"?)";
  }
  SUBCASE("unknown step") {
    step.in("number", "frist");
    expected = R"(t: unknown step "frist"; did you mean "first"?)";
  }
  SUBCASE("unknown output") {
    step.in("number", "size.widht");
    expected = R"(t: unknown output "widht"; did you mean "width"?)";
  }
  SUBCASE("one of two outputs") {
    step.in("number", "size");
    expected = "t: size has the outputs width and height; write size.OUTPUT";
  }
  SUBCASE("two for one") {
    step.in("number", Setting::list({"first", "size.width"}));
    expected = "t: the input \"number\" takes one step, not 2";
  }
  SUBCASE("no map") {
    step.inputs = "first";
    expected = "t: `in` maps ports to steps, as in `in: {number: STEP}`";
  }
  SUBCASE("wrong type") {
    step.in("number", "first");
    spec.add("again", "red").in("photo", "first");
    expected = "again: the input \"photo\" takes photo, but first gives number";
  }
  SUBCASE("twice") {
    step.in("number", "first");
    spec.add("s", "sum").in("terms", Setting::list({"first", "first.number"}));
    expected = "s: first.number is wired to \"terms\" twice; remove one";
  }
  SUBCASE("a summary into a per-photo step") {
    step.in("number", "first");
    spec.add("s", "sum").in("terms", "t");
    expected =
        "s: the input \"terms\" takes a value for each photo, but t gives one for the whole lot; did you mean first or "
        "size?";
  }
  SUBCASE("a source whose own type is wrong") {
    step.in("number", "odd");
    spec.add("odd", "rouge");
    expected = R"(odd: unknown step type "rouge"; did you mean "red"?)";
  }
  CHECK(mistakes_of(spec) == expected);
}

TEST_CASE("a cycle is spelt out") {
  PipelineSpec spec;
  spec.add("a", "sum").in("terms", "b");
  spec.add("b", "sum").in("terms", "c");
  spec.add("c", "sum").in("terms", "a");
  spec.add("self", "sum").in("terms", "self");
  CHECK(mistakes_of(spec) ==
        "c: these steps wait for each other: a needs b needs c needs a; rewire one\n"
        "self: these steps wait for each other: self needs self; rewire one");
}

TEST_CASE("a step's name must be fit for a file") {
  for (const char* name : {"../up", "a.b", "", "two words", "Job"}) {
    CAPTURE(name);
    PipelineSpec spec;
    spec.add(name, "red");
    CHECK(!mistakes_of(spec).empty());
  }
  PipelineSpec spec;
  spec.add("détecte-2_b", "red");
  CHECK(mistakes_of(spec).empty());
  spec.add("détecte-2_b", "red");
  CHECK_CONTAINS(mistakes_of(spec), "another step has this name");
}

TEST_CASE("a pipeline has from one to a thousand steps") {
  PipelineSpec spec;
  CHECK(mistakes_of(spec) == "the pipeline has no steps");
  spec.add("s999", "red");
  for (int i = 0; i < 999; ++i) spec.add("s" + std::to_string(i), "sum").in("terms", "s" + std::to_string(i + 1));
  CHECK(mistakes_of(spec).empty());
  spec.add("more", "red");
  CHECK(mistakes_of(spec) == "a pipeline may have at most 1000 steps");
}

TEST_CASE("registries are separate, and refuse what could not run") {
  Registry registry = toy_registry();
  CHECK(Registry().steps().empty());
  CHECK_THROWS_WITH(registry.add(Step::of<Red>({"red", ""})), doctest::Contains("already"));
  CHECK_THROWS_WITH(registry.add(DataType{"number", ""}), doctest::Contains("already"));
  CHECK_THROWS_WITH(Registry().add(Step::of<Sum>({"sum", "", {terms_in}})), doctest::Contains("add its data type"));
  CHECK_THROWS_WITH(registry.add(Step::of<Sum>({"x", "", {total_in}})), doctest::Contains("only a summary"));
  CHECK_THROWS_WITH(registry.add(Step::of<Sum>({"x", "", {terms_in, terms_in}})), doctest::Contains("is taken"));
}
