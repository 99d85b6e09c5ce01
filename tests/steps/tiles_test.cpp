#include <doctest/doctest.h>

#include <random>

#include "steps/rig.hpp"

namespace velours::test {
namespace {

constexpr Size photo{200, 160};
constexpr Rect left{0, 0, 120, 160};
constexpr Rect right{80, 0, 200, 160};

const Input<Tiles> tiles_in{"tiles", ""};
const auto fragments_out = Output<Instances>("instances", "").providing(trait::in_tiles);

Instance fragment(Rect tile, const Mask& mask, float score = 0.9F, std::string class_name = "metal") {
  return {
      .class_name = std::move(class_name), .score = score, .box = Box::of(mask.bounds()), .mask = mask, .tile = tile};
}

Mask block(Rect rect) { return Mask::from_rect(photo, rect); }

Mask drawn(const auto& covers) {
  std::vector<Run> runs;
  for (int y = 0; y < photo.height; ++y) {
    for (int x = 0; x < photo.width; ++x) {
      if (covers(x, y)) runs.push_back({y, x, x + 1});
    }
  }
  return Mask::from_runs(photo, runs);
}

/// `tile`, a detector that the test plays, and `glue`.
struct Tiling {
  using Search = std::function<std::vector<Instance>(const Tiles&)>;

  struct Detector : PhotoStep {
    explicit Detector(Search given) : search(std::move(given)) {}
    void run(const Inputs& inputs, Outputs& outputs) override {
      Instances found{inputs[tiles_in].photo_size, search(inputs[tiles_in])};
      for (int id = 0; Instance& instance : found.items) instance.id = ++id;
      outputs.set(fragments_out, std::move(found));
    }
    Search search;
  };

  explicit Tiling(const Search& search, bool boxes_only = false) : tile(spec.add("tiles", "tile").set("size", 120)) {
    registry.add(Step{{.type = "played", .help = "", .inputs = {tiles_in}, .outputs = {fragments_out}},
                      Scope::photo,
                      [=](Check& check) {
                        Traits traits{.classes = std::vector<std::string>{"metal", "plastic"}};
                        if (boxes_only) traits.add(trait::boxes_only);
                        check.declare(fragments_out, traits);
                        return BodyFactory([=] { return std::make_unique<Detector>(search); });
                      }});
    spec.add("detect", "played").in("tiles", "tiles");
    spec.add("glued", "glue").in("instances", "detect");
  }

  [[nodiscard]] Results run(Size size = photo) const {
    return Session(Pipeline(spec, registry)).process(gradient_photo("", size));
  }
  [[nodiscard]] std::vector<Instance> objects() const { return run().get<Instances>("glued").items; }

  PipelineSpec spec;
  Registry registry = standard_registry();
  StepSpec& tile;
};

Tiling::Search flawless(const std::vector<Mask>& objects) {
  return [=](const Tiles& tiles) {
    std::vector<Instance> found;
    for (const Rect tile : tiles.items) {
      for (const Mask& object : objects) {
        if (const Mask part = intersect(object, block(tile)); !part.empty()) found.push_back(fragment(tile, part));
      }
    }
    return found;
  };
}

std::vector<Instance> glued(const std::vector<Instance>& fragments, bool boxes_only = false) {
  return Tiling([=](const Tiles&) { return fragments; }, boxes_only).objects();
}

void expect_whole_again(const std::vector<Mask>& objects, int side = 120) {
  for (const bool whole_photo : {false, true}) {
    CAPTURE(whole_photo);
    Tiling tiling(flawless(objects));
    tiling.tile.set("whole_photo", whole_photo).set("size", side);
    CHECK(std::ranges::is_permutation(each(tiling.objects(), &Instance::mask), objects));
  }
}

TEST_CASE("tiles have the asked size, cover the photo, and overlap by at least the asked part") {
  std::minstd_rand random(1);
  const auto between = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
  for (int round = 0; round < 100; ++round) {
    const Size size{between(1, 300), between(1, 300)};
    const Size side{between(40, 200), between(40, 200)};
    const double overlap = between(1, 75) / 100.0;
    Tiling tiling(flawless({}));
    tiling.tile.set("size", names({side.width, side.height})).set("overlap", overlap).set("whole_photo", false);
    const std::vector<Rect> tiles = tiling.run(size).get<Tiles>("tiles").items;
    Mask covered(size);
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      covered = unite(covered, Mask::from_rect(size, tiles[i]));
      CHECK(tiles[i].size() == Size{std::min(side.width, size.width), std::min(side.height, size.height)});
      if (tiles[i].x0 > 0) CHECK(tiles[i - 1].x1 - tiles[i].x0 >= overlap * side.width);
      if (tiles[i].x0 == 0 && i > 0) CHECK(tiles[i - 1].y1 - tiles[i].y0 >= overlap * side.height);
    }
    CHECK(covered.area() == size.area());
  }
}

TEST_CASE("a photo that fits one tile is searched once") {
  CHECK(Tiling(flawless({})).run({100, 80}).get<Tiles>("tiles").items == std::vector{Rect{0, 0, 100, 80}});
}

TEST_CASE("one object across four tiles comes out as one, with its exact pixels") {
  const Mask disc = drawn([](int x, int y) { return std::hypot(x - 100, y - 80) < 70; });
  Tiling tiling(flawless({disc}));
  tiling.tile.set("whole_photo", false);
  CHECK(tiling.run().get<Instances>("detect").items.size() == 4);
  CHECK(tiling.objects().at(0).box == Box::of(disc.bounds()));
  expect_whole_again({disc});
}

TEST_CASE("two thin diagonal bars with one box stay two") {
  const Mask falling = drawn([](int x, int y) { return std::abs(x - 20 - y) <= 1; });
  const Mask rising = drawn([](int x, int y) { return std::abs(179 - x - y) <= 1; });
  REQUIRE(falling.bounds() == rising.bounds());
  expect_whole_again({falling, rising});
}

TEST_CASE("a lone object survives, wherever it lies") {
  for (const Rect rect : {Rect{0, 0, 1, 1}, {90, 70, 95, 75}, {115, 5, 120, 9}, {199, 159, 200, 160}})
    expect_whole_again({block(rect)});
}

TEST_CASE("overlapping objects of any size come out as they went in") {
  std::minstd_rand random(2);
  const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
  for (int round = 0; round < 15; ++round) {
    std::vector<Mask> objects;
    for (int i = 0; i < 8; ++i) {
      const Point centre{between(0, 199), between(0, 159)};
      const Point reach{between(2, 60), between(2, 60)};
      objects.push_back(
          drawn([&](int x, int y) { return std::hypot((x - centre.x) / reach.x, (y - centre.y) / reach.y) < 1; }));
    }
    expect_whole_again(objects, static_cast<int>(between(40, 120)));
  }
}

TEST_CASE("what one tile took for two objects stays two, though the next takes them for one") {
  CHECK(glued({fragment(left, block({90, 10, 110, 30})), fragment(left, block({90, 30, 110, 50})),
               fragment(right, block({90, 10, 110, 50}))})
            .size() == 2);
}

TEST_CASE("a bent object that an edge cuts in three is one") {
  const Mask comb = drawn([](int x, int y) { return x >= 60 && x < 150 && y < 50 && (x >= 130 || y % 20 < 10); });
  std::vector fragments{fragment(right, intersect(comb, block(right)))};
  for (const int top : {0, 20, 40}) fragments.push_back(fragment(left, block({60, top, 120, top + 10})));
  CHECK(each(glued(fragments), &Instance::mask) == std::vector{comb});
}

TEST_CASE("a small object on a large one is not swallowed") {
  CHECK(glued({fragment(left, block({90, 20, 100, 30})), fragment(right, block({82, 5, 180, 100}))}).size() == 2);
}

TEST_CASE("fragments that differ in class are one object, of the class of the larger part") {
  const auto objects = glued(
      {fragment(left, block({10, 10, 120, 40}), 0.7F), fragment(right, block({80, 10, 125, 40}), 0.9F, "plastic")});
  REQUIRE(objects.size() == 1);
  CHECK(objects[0].class_name == "metal");
  CHECK(objects[0].score == 0.7F);
}

TEST_CASE("the whole photo's coarse outline gives way to a tile that shows the object uncut") {
  const Mask fine = block({20, 20, 40, 40});
  CHECK(each(glued({fragment(left, fine), fragment(Rect::of(photo), block({18, 18, 42, 42}))}), &Instance::mask) ==
        std::vector{fine});
  const Mask large = block({20, 20, 190, 100});
  CHECK(each(glued({fragment(left, block({20, 20, 120, 100})), fragment(Rect::of(photo), large)}), &Instance::mask) ==
        std::vector{large});
}

TEST_CASE("a tile that saw only part of a large object takes nothing from it") {
  const Mask large = block({20, 20, 190, 100});
  for (const int end : {75, 116}) {
    CHECK(each(glued({fragment(left, block({20, 20, end, 100})), fragment(Rect::of(photo), large)}), &Instance::mask) ==
          std::vector{large});
  }
}

TEST_CASE("a small object that one tile cuts is not swallowed by a large one of the whole photo") {
  const Mask large = block({10, 10, 190, 150});
  const Mask small = block({70, 20, 100, 40});
  const auto objects =
      glued({fragment(Rect::of(photo), large), fragment(left, small), fragment(right, block({80, 20, 100, 40}))});
  CHECK(each(objects, &Instance::mask) == std::vector{large, small});
}

TEST_CASE("the whole photo's one blob gives way to a tile's three objects") {
  std::vector fragments{fragment(Rect::of(photo), block({10, 10, 70, 30}), 0.99F)};
  for (const int x : {10, 30, 50}) fragments.push_back(fragment(left, block({x, 10, x + 20, 30})));
  CHECK(each(glued(fragments), &Instance::score) == std::vector(3, 0.9F));
}

TEST_CASE("a misnamed sliver goes to its object") {
  const Mask whole = block({100, 10, 180, 60});
  const auto objects = glued({fragment(left, block({112, 10, 120, 20}), 0.99F, "plastic"), fragment(right, whole)});
  CHECK(each(objects, &Instance::mask) == std::vector{whole});
  CHECK(objects.at(0).class_name == "metal");
}

TEST_CASE("an object that two tiles show whole has the surer one's outline, not the union") {
  const Mask surer = block({92, 10, 108, 30});
  CHECK(each(glued({fragment(left, block({90, 12, 106, 32}), 0.8F), fragment(right, surer)}), &Instance::mask) ==
        std::vector{surer});
}

TEST_CASE("boxes are glued into a box") {
  const auto objects =
      glued({fragment(left, block({10, 10, 120, 40})), fragment(right, block({80, 14, 150, 44}))}, true);
  CHECK(each(objects, &Instance::mask) == std::vector{block({10, 10, 150, 44})});
}

TEST_CASE("the check refuses fragments that are not glued, glue without tiles, and tiles that cannot be joined") {
  Tiling tiling(flawless({}));
  tiling.tile.set("overlap", 0).set("size", names({100, 100, 3}));
  tiling.spec.add("unique", "priority_nms").in("instances", "detect");
  tiling.spec.add("again", "glue").in("instances", "glued");
  const std::string found = mistakes(tiling.spec, tiling.registry);
  for (const char* expected :
       {"unique: detect searches tiles, so one object may be several; put a glue step in between",
        "again: glued does not search tiles", "overlap must be from 1% to 75%", "size needs one number, or two"}) {
    CHECK_MESSAGE(found.find(expected) != std::string::npos, found);
  }
}

TEST_CASE("a photo of too many tiles fails with the limit") {
  Tiling tiling(flawless({}));
  tiling.tile.set("size", 16).set("overlap", 0.75);
  CHECK_THROWS_WITH_AS(std::ignore = tiling.run({400, 400}), doctest::Contains("9409 tiles, and the limit is 4096"),
                       PhotoError);
}

}  // namespace
}  // namespace velours::test
