// What a host can declare, with no word of it in the engine: traits, types that follow from a photo, and JSON.
#include "engine/toy_steps.hpp"
#include "support/mistakes.hpp"
#include "velours/session.hpp"

using namespace velours;
using namespace velours::test;

namespace {

struct Area {
  static constexpr const char* type_name = "area";
  std::int64_t pixels = 0;

  [[nodiscard]] std::string json() const { return std::to_string(pixels); }
};

const Input<Area> area_in{"area", ""};

struct ReadArea : PhotoStep {
  explicit ReadArea(Check& /*check*/) {}
  void run(const Inputs& inputs, Outputs& outputs) override {
    outputs.set(number_out, {static_cast<double>(inputs[area_in].pixels)});
  }
};

}  // namespace

TEST_CASE("ports require and provide traits of any name") {
  Registry registry = toy_registry();
  registry.add(Step::of<Red>({"exact_red", "", {photo_in}, {Output<Number>("number", "").providing("exact")}}));
  registry.add(Step::of<Total>({"exact_total", "", {Input<Number>("number", "").requiring("exact")}, {number_out}}));
  const auto wiring = [&](const char* source, const char* reader) {
    PipelineSpec spec;
    spec.add("a", source);
    spec.add("b", reader).in("number", "a");
    return mistakes(spec, registry);
  };
  CHECK(wiring("exact_red", "exact_total").empty());
  CHECK(wiring("exact_red", "total").empty());
  CHECK(wiring("red", "exact_total") ==
        "b: a lacks the trait \"exact\", which the input \"number\" requires; put a step of type exact_red in between");

  registry.add(Trait{.name = "exact", .help = "", .if_missing = "STEP rounds", .if_unwanted = "STEP is too exact"});
  CHECK(wiring("exact_red", "exact_total").empty());
  CHECK(wiring("red", "exact_total") == "b: a rounds");
  CHECK(wiring("exact_red", "total") == "b: a is too exact");
}

TEST_CASE("a type that follows from the photo needs no wire, and is worked out once, and only if it is read") {
  int calls = 0;
  Registry registry = toy_registry();
  registry.add(DataType{.name = Area::type_name, .help = "", .from_photo = [&](const Photo& photo, const Resources&) {
                          ++calls;
                          return Value::of(Area{photo.size().area()});
                        }});
  registry.add(Step::of<ReadArea>({"read_area", "", {area_in}, {number_out}}));
  PipelineSpec spec;
  spec.add("red", "red");
  Session({spec, registry}).process(grey_photo(1));
  CHECK(calls == 0);

  spec.add("a", "read_area");
  spec.add("b", "read_area");
  const Results results = Session({spec, registry}).process(grey_photo(1));
  CHECK(results.get<Number>("a").value == 2);
  CHECK(results.get<Number>("b").value == 2);
  CHECK(calls == 1);
}

TEST_CASE("a value has the JSON of its class, if that has any") {
  CHECK(Value::of(Area{12}).json() == "12");
  CHECK_FALSE(Value::of(Number{12}).json());
}
