#include "velours/coco_mask.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "mask/bitmap.hpp"
#include "velours/error.hpp"

namespace velours::test {
namespace {

using Counts = std::vector<std::uint32_t>;

Counts column_counts(const Bitmap& bitmap) {
  Counts counts{0};
  for (int x = 0; x < bitmap.size().width; ++x) {
    for (int y = 0; y < bitmap.size().height; ++y) {
      if (bitmap.at(x, y) != (counts.size() % 2 == 0)) counts.push_back(0);
      ++counts.back();
    }
  }
  return counts;
}

Polygon square(double low, double high) { return {{low, low}, {high, low}, {high, high}, {low, high}}; }

Mask fill(Size size, const std::vector<Polygon>& polygons) { return from_coco_polygons(size, polygons); }

TEST_SUITE_BEGIN("coco_mask");

TEST_CASE("counts run down the columns") {
  CHECK(to_coco_counts(drawn_mask({".##", "..#"})) == Counts{2, 1, 1, 2});
  CHECK(to_coco_counts(drawn_mask({"##", "##"})) == Counts{0, 4});
  CHECK(to_coco_counts(Mask({3, 2})) == Counts{6});
  CHECK(to_coco_counts(Mask()) == Counts{0});
  CHECK(from_coco_counts({}, Counts{0}) == Mask());
}

TEST_CASE("counts and strings equal a walk down the bitmap's columns") {
  for_each_seed(600, [](RandomShapes& random) {
    const Bitmap bitmap = random.bitmap(random.size());
    CHECK(to_coco_counts(bitmap.mask()) == column_counts(bitmap));
    CHECK(Bitmap(from_coco_counts(bitmap.size(), column_counts(bitmap))) == bitmap);
    CHECK(Bitmap(from_coco_string(bitmap.size(), to_coco_string(bitmap.mask()))) == bitmap);
  });
}

TEST_CASE("zero-length runs are normalised") {
  for_each_seed(300, [](RandomShapes& random) {
    const Bitmap bitmap = random.bitmap(random.size());
    Counts split;
    for (const std::uint32_t count : column_counts(bitmap)) {
      const auto part = static_cast<std::uint32_t>(random.integer(0, static_cast<int>(count)));
      split.insert(split.end(), {part, 0, count - part});
    }
    split.resize(split.size() + random.integer(0, 2));
    CHECK(Bitmap(from_coco_counts(bitmap.size(), split)) == bitmap);
  });
}

TEST_CASE("counts must add up to height times width") {
  CHECK_THROWS_WITH_AS(from_coco_counts({3, 2}, Counts{2, 3}),
                       "the RLE counts add up to 5 pixels, but a photo 3 wide and 2 high has 6", Error);
  CHECK_THROWS_AS(from_coco_counts({3, 2}, Counts{2, 5}), Error);
  CHECK_THROWS_AS(from_coco_counts({3, 2}, Counts{0xFFFFFFFF, 7}), Error);
  CHECK_THROWS_AS(from_coco_counts({-3, -2}, Counts{6}), Error);
  CHECK_THROWS_AS(from_coco_string({3, 2}, ""), Error);
  CHECK_THROWS_AS(from_coco_string({3, 2}, "25"), Error);
}

TEST_CASE("the string can hold a backslash") {
  const Mask mask = from_coco_counts({10, 5}, Counts{44, 6});
  CHECK(to_coco_string(mask) == "\\16");
  CHECK(from_coco_string({10, 5}, "\\16") == mask);
}

TEST_CASE("a malformed string is an error that says what is wrong") {
  const auto read = [](std::string_view text) { return from_coco_string({3, 2}, text); };
  CHECK_THROWS_WITH_AS(read("2 4"), doctest::Contains("character 2"), Error);
  CHECK_THROWS_WITH_AS(read("2p"), doctest::Contains("character 2"), Error);
  CHECK_THROWS_WITH_AS(read("\xC3\xA9"), doctest::Contains("character 1"), Error);
  CHECK_THROWS_WITH_AS(read("2T"), doctest::Contains("ends in the middle"), Error);
  CHECK_THROWS_WITH_AS(read("oooooooooooooooo0"), doctest::Contains("too long"), Error);
  CHECK_THROWS_WITH_AS(read("7O"), doctest::Contains("out of range: -1"), Error);
  CHECK_THROWS_WITH_AS(read("VPPPPP4"), doctest::Contains("out of range: 4294967302"), Error);
}

TEST_CASE("counts use all of their 32 bits, and no more") {
  const Size size{65535, 65537};
  const Mask corners = Mask::from_runs(size, {{0, 0, 1}, {2, 0, 1}, {65534, 65534, 65535}, {65536, 65534, 65535}});
  CHECK(to_coco_counts(corners) == Counts{0, 1, 1, 1, 0xFFFFFFFF - 6, 1, 1, 1});
  CHECK(from_coco_string(size, to_coco_string(corners)) == corners);
  CHECK_THROWS_AS(to_coco_counts(Mask({65536, 65536})), Error);
}

TEST_CASE("a polygon leaves out its right and bottom edges, unlike cv::fillPoly") {
  CHECK(fill({4, 4}, {square(1, 3)}) == drawn_mask({"....", ".##.", ".##.", "...."}));
}

TEST_CASE("nested polygons are united, not holed") {
  CHECK(fill({9, 9}, {square(1, 8), square(3, 5)}) == Mask::from_rect({9, 9}, {1, 1, 8, 8}));
}

TEST_CASE("a polygon of fewer than three points covers nothing") {
  CHECK(fill({9, 9}, {{}, {{2, 2}}, {{0.3, 1}, {8, 6.7}}, {{1, 0.2}, {4.5, 9}}}) == Mask({9, 9}));
}

TEST_CASE("a polygon may reach far beyond the photo, but not absurdly far") {
  CHECK(fill({9, 9}, {square(-1e7, 1e7)}).area() == 81);
  CHECK(fill({9, 9}, {{{4, -1e7}, {6, 1e7}, {-1e7, 0}}}) == Mask::from_rect({9, 9}, {0, 0, 5, 9}));
  for (const double coordinate : {1e8, -1e300, std::nan(""), HUGE_VAL}) {
    CHECK_THROWS_AS(fill({9, 9}, {{{0, 0}, {coordinate, 1}, {3, 3}}}), Error);
    CHECK_THROWS_AS(fill({9, 9}, {{{0, 0}, {1, 1}, {3, coordinate}}}), Error);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace velours::test
