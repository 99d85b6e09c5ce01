#include "velours/session.hpp"

#include <future>

#include "engine/toy_steps.hpp"
#include "support/files.hpp"

using namespace velours;
using namespace velours::test;

namespace {

Pipeline doubling() {
  PipelineSpec spec;
  spec.add("red", "red");
  spec.add("size", "measure");
  spec.add("twice", "sum").in("terms", Setting::list({"red", "size.width"})).set("factor", 2);
  spec.add("total", "total").in("number", "twice");
  spec.add("note", "note").in("total", "total");
  return {spec, toy_registry()};
}

}  // namespace

TEST_CASE("a session gives each photo's outputs, then the summaries, and needs no folder") {
  Session session(doubling());
  const Results first = session.process(grey_photo(1));
  CHECK(first.get<Number>("twice").value == 6);
  CHECK(first.get<Number>("size.height").value == 1);
  CHECK_THROWS_WITH(std::ignore = first.at("size"), doctest::Contains("several outputs"));
  CHECK_THROWS_WITH(std::ignore = first.at("total"), doctest::Contains("unknown result"));
  CHECK_THROWS_WITH(std::ignore = first.get<Photo>("red"), "asked for photo, but the value is number");
  session.process(grey_photo(2));
  CHECK(session.finish().get<Number>("total").value == 14);

  SUBCASE("and the next lot starts from nothing") {
    session.replay(grey_photo(1), first);
    CHECK(session.finish().get<Number>("total").value == 6);
    CHECK(session.finish().get<Number>("total").value == 0);
  }
  SUBCASE("and it keeps count of time and memory") {
    const StepUsage usage = session.take_usage().at("twice");
    CHECK(usage.seconds > 0);
    CHECK(usage.peak_memory_bytes > 100'000);
    CHECK(session.take_usage().empty());
  }
}

TEST_CASE("a failed photo is counted in the lot, adds nothing, and does not end the session") {
  const Scratch scratch;
  Session session(doubling(), {.folder = scratch.path()});
  const Photo unreadable({"cut"}, []() -> Image { throw PhotoError("it is cut short"); });
  CHECK_THROWS_WITH_AS(session.process(unreadable), "it is cut short", PhotoError);
  CHECK_THROWS_WITH_AS(session.process(grey_photo(13)), "red: unlucky", PhotoError);
  CHECK_THROWS_WITH_AS(session.process(grey_photo(14)),
                       doctest::Contains("red: it needs more memory on the CPU than the "), OutOfMemory);
  CHECK_THROWS_WITH_AS(session.process(grey_photo(15)), "red: the step gave no number for its output \"number\"",
                       PhotoError);
  session.process(grey_photo(3));
  session.finish();
  CHECK(contents(scratch / "note.txt") == "10 of 1, failed: cut, failed: grey 13, failed: grey 14, failed: grey 15");
}

TEST_CASE("sessions of one pipeline keep their own lots") {
  const Pipeline pipeline = doubling();
  const auto total_of = [&](std::uint8_t grey) {
    Session session(pipeline);
    for (int i = 0; i < 100; ++i) session.process(grey_photo(grey));
    return session.finish().get<Number>("total").value;
  };
  auto other = std::async(std::launch::async, total_of, 1);
  CHECK(total_of(2) == 800);
  CHECK(other.get() == 600);
}

TEST_CASE("an unknown device is refused") {
  CHECK(Session(doubling()).device() == "cpu");
  CHECK_THROWS_WITH(Session(doubling(), {.device = "cpy"}), doctest::Contains("did you mean \"cpu\"?"));
}

TEST_CASE("a host's frame is borrowed in any format, at any stride") {
  const std::vector<std::uint8_t> bytes{1, 2, 3, 4, 0, 5, 6, 7, 8, 0};
  const auto second_row = [&](PixelFormat format) {
    const Photo photo = borrow_photo({bytes.data(), {1, 2}, 5, format}, {"frame"});
    return std::vector<int>(photo.pixels().row(1), photo.pixels().row(1) + 3);
  };
  CHECK(second_row(PixelFormat::rgb) == std::vector{5, 6, 7});
  CHECK(second_row(PixelFormat::rgba) == std::vector{5, 6, 7});
  CHECK(second_row(PixelFormat::bgr) == std::vector{7, 6, 5});
  CHECK(second_row(PixelFormat::bgra) == std::vector{7, 6, 5});
  CHECK(second_row(PixelFormat::gray) == std::vector{5, 5, 5});

  const Image image = borrow_photo({bytes.data(), {1, 2}, 5}, {}).pixels();
  CHECK(image.view({0, 1, 1, 2}).row(0) == &bytes[5]);
  CHECK_THROWS_AS(std::ignore = image.view({0, 1, 1, 3}), Error);
  CHECK_THROWS_WITH(borrow_photo({bytes.data(), {2, 2}, 5}, {}), doctest::Contains("stride"));
  CHECK_THROWS_AS(borrow_photo({nullptr, {1, 1}, 3}, {}), Error);
}
