#include <doctest/doctest.h>

#include <cmath>

#include "mask/bitmap.hpp"
#include "velours/error.hpp"
#include "velours/mask.hpp"

namespace velours::test {
namespace {

std::vector<std::size_t> surviving(const std::vector<NmsCandidate>& candidates, double max_iou, std::int64_t min_area) {
  std::vector<std::size_t> indices;
  for (const NmsSurvivor& survivor : priority_nms(candidates, max_iou, min_area)) indices.push_back(survivor.index);
  return indices;
}

TEST_SUITE_BEGIN("priority_nms");

TEST_CASE("priority NMS equals its definition on bitmaps") {
  for_each_seed(400, [](RandomShapes& random) {
    const Size size = random.size();
    std::vector<NmsCandidate> candidates(random.integer(0, 10));
    for (NmsCandidate& candidate : candidates) {
      candidate = {random.bitmap(size).mask(), random.integer(-1, 1), static_cast<float>(random.integer(0, 3)) / 3};
    }
    const double max_iou = random.integer(-1, 10) / 10.0;
    const std::int64_t min_area = random.integer(0, 6);
    CHECK(shares_of(priority_nms(candidates, max_iou, min_area)) == bitmap_nms(candidates, max_iou, min_area));
  });
}

TEST_CASE("an IoU at the limit is kept") {
  const std::vector<NmsCandidate> candidates{{drawn_mask({"###."})}, {drawn_mask({".###"})}};
  CHECK(surviving(candidates, 0.5, 1) == std::vector<std::size_t>{0, 1});
  CHECK(surviving(candidates, 0.49, 1) == std::vector<std::size_t>{0});
}

TEST_CASE("the pixels of a candidate that is too small go to nobody") {
  const std::vector<NmsCandidate> candidates{{drawn_mask({".#..."})}, {drawn_mask({"#####"})}};
  const auto survivors = priority_nms(candidates, 0.5, 2);
  REQUIRE(survivors.size() == 1);
  CHECK(survivors[0].mask == drawn_mask({"#.###"}));
}

TEST_CASE("a NaN score comes last in its rank") {
  const Mask none({2, 2});
  const std::vector<NmsCandidate> candidates{{none, 0, NAN}, {none, 1, 1}, {none, 0, -INFINITY}, {none, 0, NAN}};
  CHECK(surviving(candidates, 0.5, 0) == std::vector<std::size_t>{2, 0, 3, 1});
}

TEST_CASE("candidates of different photo sizes are an error") {
  CHECK_THROWS_AS(surviving({{drawn_mask({"#"})}, {drawn_mask({"#", "#"})}}, 0.5, 1), Error);
}

TEST_SUITE_END();

}  // namespace
}  // namespace velours::test
