#include <doctest/doctest.h>

#include <cmath>

#include "mask/bitmap.hpp"
#include "velours/coco_mask.hpp"
#include "velours/mask.hpp"

namespace velours::test {
namespace {

/// The even-odd fill of rings whose edges are all horizontal or vertical.
Bitmap filled(Size size, std::span<const Polygon> rings) {
  return {size, [&](int x, int y) {
            bool inside = false;
            for (const Polygon& ring : rings) {
              Point from = ring.back();
              for (const Point& to : ring) {
                if (to.x <= x && (from.y <= y) != (to.y <= y)) inside = !inside;
                from = to;
              }
            }
            return inside;
          }};
}

int perimeter(const Bitmap& bitmap) {
  int edges = 0;
  for (int y = 0; y <= bitmap.size().height; ++y) {
    for (int x = 0; x <= bitmap.size().width; ++x) {
      if (bitmap.at(x, y) != bitmap.at(x - 1, y)) ++edges;
      if (bitmap.at(x, y) != bitmap.at(x, y - 1)) ++edges;
    }
  }
  return edges;
}

TEST_SUITE_BEGIN("outlines");

TEST_CASE("outlines follow each pixel edge once, clockwise, and list only corners") {
  for_each_seed(300, [](RandomShapes& random) {
    const Bitmap bitmap = random.bitmap(random.size());
    const std::vector<Polygon> rings = outlines(bitmap.mask());
    CHECK(filled(bitmap.size(), rings) == bitmap);

    double length = 0;
    double signed_area = 0;
    for (const Polygon& ring : rings) {
      for (std::size_t i = 0; i < ring.size(); ++i) {
        const Point from = ring[i];
        const Point to = ring[(i + 1) % ring.size()];
        const Point after = ring[(i + 2) % ring.size()];
        REQUIRE((from.x == to.x) != (from.y == to.y));
        REQUIRE((from.x == to.x) != (to.x == after.x));
        length += std::abs(to.x - from.x) + std::abs(to.y - from.y);
        signed_area += to.x * (to.y - from.y);
      }
    }
    CHECK(length == perimeter(bitmap));
    CHECK(signed_area == static_cast<double>(bitmap.area()));
  });
}

TEST_CASE("a hole has its own outline, but shares its piece's COCO polygon") {
  const Mask ring = drawn_mask({"###", "#.#", "###"});
  CHECK(outlines(ring) == std::vector<Polygon>{{{0, 0}, {3, 0}, {3, 3}, {0, 3}}, {{1, 2}, {2, 2}, {2, 1}, {1, 1}}});
  CHECK(to_coco_polygons(ring).size() == 1);
}

TEST_CASE("pixels that share only a corner are separate pieces") {
  CHECK(outlines(drawn_mask({"#.#", ".#.", "#.#"})).size() == 5);
}

TEST_CASE("COCO polygons add up to the mask, without overlapping") {
  for_each_seed(300, [](RandomShapes& random) {
    const Bitmap bitmap = random.bitmap(random.size());
    const std::vector<Polygon> polygons = to_coco_polygons(bitmap.mask());
    CHECK(filled(bitmap.size(), polygons) == bitmap);
    CHECK(Bitmap(from_coco_polygons(bitmap.size(), polygons)) == bitmap);
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace velours::test
