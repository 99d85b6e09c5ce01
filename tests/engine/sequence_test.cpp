#include "engine/toy_steps.hpp"
#include "support/mistakes.hpp"
#include "velours/session.hpp"

using namespace velours;
using namespace velours::test;

namespace {

/// Appends each photo's number as a digit, so that its output spells what it has seen, and in which order.
struct Digits : SequenceStep {
  double digits = 0;
  explicit Digits(Check& /*check*/) {}
  void run(const Inputs& inputs, Outputs& outputs) override {
    const double number = inputs[number_in].value;
    if (number == 8) outputs.warnings.emplace_back("an eight");
    if (number == 9) throw Error("a nine");
    outputs.set(number_out, {digits = 10 * digits + number});
  }
};

struct Sequenced {
  Registry registry = toy_registry();
  PipelineSpec spec;

  Sequenced() {
    registry.add(Step::of<Digits>({"digits", "", {number_in}, {number_out}}));
    spec.add("red", "red");
    spec.add("digits", "digits").in("number", "red");
    spec.add("total", "total").in("number", "digits");
    spec.add("plain", "total").in("number", "red");
  }

  static Photo taken(std::uint8_t grey, const std::string& camera, int second) {
    return grey_photo(grey).with_info({.name = "p", .time = Time(std::chrono::seconds(second)), .camera = camera});
  }
};

double digits_of(const Results& results) { return results.get<Number>("digits").value; }

}  // namespace

TEST_CASE_FIXTURE(Sequenced, "a step in sequence has a state for each camera in each lot") {
  Session session({spec, registry});
  CHECK(digits_of(session.process(taken(1, "left", 1))) == 1);
  CHECK(digits_of(session.process(taken(2, "right", 0))) == 2);
  CHECK(digits_of(session.process(taken(3, "left", 2))) == 13);
  CHECK(digits_of(session.process(taken(4, "right", 0))) == 24);
  CHECK(session.finish().get<Number>("total").value == 1 + 2 + 13 + 24);
  CHECK(digits_of(session.process(taken(5, "left", 3))) == 5);

  SUBCASE("and begins again where time goes back") {
    CHECK(digits_of(session.process(taken(6, "left", 2))) == 6);
    CHECK(digits_of(session.process(taken(7, "left", 3))) == 67);
  }
}

TEST_CASE_FIXTURE(Sequenced, "a replay runs it again, whatever it gave before") {
  Session session({spec, registry});
  const Results first = session.process(taken(1, "left", 1));
  const Results second = session.process(taken(2, "left", 2));
  session.finish();
  session.replay(taken(2, "left", 0), second);
  session.replay(taken(1, "left", 1), first);
  CHECK(session.finish().get<Number>("total").value == 2 + 21);
}

TEST_CASE_FIXTURE(Sequenced, "it never sees a photo that has left the lot") {
  Session session({spec, registry});
  Results stored = session.process(taken(1, "left", 1));
  stored.values.insert_or_assign(Source{"red", "number"}, Value::of(Number{9}));
  CHECK_NOTHROW(session.replay_departed(taken(9, "left", 2), stored));
  CHECK(session.finish().get<Number>("total").value == 1);
}

TEST_CASE_FIXTURE(Sequenced, "it can read another in sequence, but no per-photo step can read it") {
  spec.add("again", "digits").in("number", "digits");
  Session session({spec, registry});
  session.process(taken(1, "left", 1));
  CHECK(session.process(taken(2, "left", 2)).get<Number>("again").value == 10 * 1 + 12);

  spec.add("sum", "sum").in("terms", "digits");
  CHECK_CONTAINS(mistakes(spec, registry), "sum: digits works in sequence");
}

TEST_CASE_FIXTURE(Sequenced, "its warnings are the lot's, and its failure leaves out only what reads it") {
  Session session({spec, registry});
  CHECK(session.process(taken(8, "left", 1)).warnings.empty());
  CHECK_THROWS_WITH(session.process(taken(9, "left", 2)), "digits: a nine");
  session.process(taken(1, "left", 3));
  const Results lot = session.finish();
  CHECK(lot.get<Number>("plain").value == 18);
  CHECK_FALSE(lot.values.contains({"total", "number"}));
  REQUIRE(lot.warnings.size() == 3);
  CHECK(lot.warnings[0] == "digits: p: an eight");
  CHECK(lot.warnings[1].starts_with("digits: left out"));
  CHECK(lot.warnings[2].starts_with("total: left out"));
}
