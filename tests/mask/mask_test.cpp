#include "velours/mask.hpp"

#include <doctest/doctest.h>

#include <climits>
#include <utility>

#include "mask/bitmap.hpp"
#include "velours/error.hpp"

namespace velours::test {
namespace {

TEST_SUITE_BEGIN("mask");

TEST_CASE("a mask holds the pixels of its bitmap") {
  for_each_seed(300, [](RandomShapes& random) {
    const Bitmap bitmap = random.bitmap(random.size());
    CHECK(Bitmap(bitmap.mask()) == bitmap);
    CHECK(bitmap.mask().empty() == (bitmap.area() == 0));
  });
}

TEST_CASE("runs may be unsorted, overlapping, inverted or off the photo") {
  for_each_seed(500, [](RandomShapes& random) {
    const Size size = random.size();
    std::vector<Run> runs(random.integer(0, random.integer(1, 60)));
    for (Run& run : runs) run = {random.integer(-1, size.height), random.integer(-3, 26), random.integer(-3, 26)};
    const Bitmap expected(size, [&](int x, int y) {
      return std::ranges::any_of(runs, [&](Run run) { return run.y == y && run.x0 <= x && x < run.x1; });
    });
    CHECK(Bitmap(Mask::from_runs(size, runs)) == expected);
  });
}

TEST_CASE("a rectangle is cut to the photo") {
  CHECK(Mask::from_rect({4, 3}, {-2, 1, 2, 9}) == drawn_mask({"....", "##..", "##.."}));
  CHECK(Mask::from_rect({4, 3}, {INT_MIN, INT_MIN, INT_MAX, INT_MAX}).area() == 12);
  CHECK(Mask::from_rect({4, 3}, {3, 2, 1, 1}) == Mask({4, 3}));
  CHECK(Mask::from_rect({4, 3}, {4, 0, 8, 3}) == Mask({4, 3}));
}

TEST_CASE("copies share their runs, and a moved-from mask is empty") {
  const Mask original = drawn_mask({"#.#"});
  Mask copy = original;
  CHECK(copy.runs().data() == original.runs().data());
  const Mask moved = std::move(copy);
  CHECK(moved == original);
  CHECK(copy == Mask());  // NOLINT(bugprone-use-after-move)
  CHECK(Mask({3, 1}) != Mask({1, 3}));
}

TEST_CASE("set operations and IoU equal those of bitmaps") {
  for_each_seed(1000, [](RandomShapes& random) {
    const Size size = random.size();
    const Bitmap a = random.bitmap(size);
    const Bitmap b = random.bitmap(size);
    CHECK(Bitmap(intersect(a.mask(), b.mask())) == (a & b));
    CHECK(Bitmap(unite(a.mask(), b.mask())) == (a | b));
    CHECK(Bitmap(subtract(a.mask(), b.mask())) == (a & ~b));
    CHECK(Bitmap(complement(a.mask())) == ~a);
    CHECK(overlap_area(a.mask(), b.mask()) == (a & b).area());
    CHECK(iou(a.mask(), b.mask()) == bitmap_iou(a, b));
  });
}

TEST_CASE("the IoU matrix equals that of bitmaps") {
  for_each_seed(100, [](RandomShapes& random) {
    const Size size = random.size();
    std::vector<Mask> masks(7);
    for (Mask& mask : masks) mask = random.bitmap(size).mask();
    const std::vector<Bitmap> bitmaps(masks.begin(), masks.end());
    std::vector<double> expected;
    for (const Bitmap& a : bitmaps) {
      for (const Bitmap& b : bitmaps) expected.push_back(bitmap_iou(a, b));
    }
    CHECK(iou_matrix(masks, masks) == expected);
    CHECK(iou_matrix(masks, std::vector(masks)) == expected);
    expected.resize(3 * masks.size());
    CHECK(iou_matrix(std::span(masks).first(3), masks) == expected);
    CHECK(iou_matrix(masks, {}).empty());
  });
}

TEST_CASE("areas may exceed 32 bits") {
  const Size size{Mask::max_side, 10000};
  const std::vector masks{complement(Mask(size)), Mask::from_rect(size, {0, 0, size.width, 5000})};
  CHECK(masks[0].area() == size.area());
  CHECK(overlap_area(masks[0], masks[1]) == size.area() / 2);
  CHECK(iou_matrix(masks, masks) == std::vector{1.0, 0.5, 0.5, 1.0});
}

TEST_CASE("impossible and mismatched sizes are errors") {
  CHECK_THROWS_AS(Mask({-1, 4}), Error);
  CHECK_THROWS_AS(Mask::from_rect({4, INT_MAX}, {0, 0, 4, INT_MAX}), Error);
  CHECK_THROWS_AS(Mask::from_runs({4, -4}, {}), Error);
  CHECK_THROWS_WITH_AS(Mask::from_bitmap({2, 2}, std::vector<std::uint8_t>(3)), "a 2x2 bitmap needs 4 bytes, not 3",
                       Error);

  const std::vector masks{Mask({4, 3}), Mask({3, 4})};
  CHECK_THROWS_WITH_AS(unite(masks[0], masks[1]), doctest::Contains("4x3 and 3x4"), Error);
  CHECK_THROWS_AS(intersect(masks[0], masks[1]), Error);
  CHECK_THROWS_AS(subtract(masks[0], masks[1]), Error);
  CHECK_THROWS_AS(iou(masks[0], masks[1]), Error);
  CHECK_THROWS_AS(iou_matrix(std::span(masks).first(1), std::span(masks).last(1)), Error);
}

TEST_SUITE_END();

}  // namespace
}  // namespace velours::test
