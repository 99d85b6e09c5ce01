#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "mask/bitmap.hpp"
#include "mask/paste_row.hpp"
#include "velours/error.hpp"
#include "velours/mask.hpp"

namespace velours::test {
namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

struct Paste {
  std::vector<float> grid;
  Size cells;
  Box box;
  Size photo;
  float threshold = 0.5F;

  [[nodiscard]] Mask mask() const { return paste_mask(grid, cells, box, photo, threshold); }
};

Paste solid(Box box, Size photo) { return {std::vector(std::size_t{28} * 28, 1.0F), {28, 28}, box, photo}; }

Paste random_paste(RandomShapes& random) {
  const Size cells = random.integer(0, 1) == 0 ? Size{28, 28} : Size{random.integer(1, 9), random.integer(1, 9)};
  const Bitmap shape = random.bitmap(cells);
  std::vector<float> grid;
  for (int y = 0; y < cells.height; ++y) {
    for (int x = 0; x < cells.width; ++x) grid.push_back(shape.at(x, y) ? random.real(0.5F, 1) : random.real(0, 0.5F));
  }
  // From well under one pixel per cell to several, and over each edge of the photo.
  const float extent = random.real(1, 120);
  const Box box{random.real(-extent / 2, 39), random.real(-extent / 2, 29), 0, 0};
  return {grid,
          cells,
          {box.x0, box.y0, std::max(box.x0, 0.1F) + random.real(0, extent),
           std::max(box.y0, 0.1F) + random.real(0, extent)},
          {40, 30},
          random.integer(0, 1) == 0 ? 0.5F : random.real(0, 1)};
}

/// Where a pixel falls in the padded grid; negative outside the grown box.
double padded_position(int pixel, float low, float high, int cells) {
  const float half = (high - low) * 0.5F * static_cast<float>((cells + 2.0) / cells);
  const auto first = static_cast<int>((high + low) * 0.5F - half);
  const auto last = static_cast<int>((high + low) * 0.5F + half);
  if (pixel < first || pixel > last) return -1;
  return std::max((pixel - first + 0.5) * (cells + 2) / (last - first + 1) - 0.5, 0.0);
}

double pasted_value(const Paste& paste, int x, int y) {
  const double u = padded_position(x, paste.box.x0, paste.box.x1, paste.cells.width);
  const double v = padded_position(y, paste.box.y0, paste.box.y1, paste.cells.height);
  if (u < 0 || v < 0) return 0;
  double value = 0;
  for (const int row : {static_cast<int>(v), static_cast<int>(v) + 1}) {
    for (const int column : {static_cast<int>(u), static_cast<int>(u) + 1}) {
      if (row < 1 || row > paste.cells.height || column < 1 || column > paste.cells.width) continue;
      const double weight = (1 - std::abs(u - column)) * (1 - std::abs(v - row));
      value += weight * paste.grid[(row - 1) * paste.cells.width + column - 1];
    }
  }
  return value;
}

TEST_SUITE_BEGIN("paste");

TEST_CASE("pasting equals thresholding every pixel of the stretched grid") {
  for_each_seed(600, [](RandomShapes& random) {
    const Paste paste = random_paste(random);
    const Bitmap pasted(paste.mask());
    const Bitmap expected(paste.photo, [&](int x, int y) {
      const double value = pasted_value(paste, x, y);
      return std::abs(value - paste.threshold) < 1e-6 ? pasted.at(x, y) : value > paste.threshold;
    });
    CHECK(pasted == expected);
  });
}

TEST_CASE("the row function emits final runs, which a kernel can count and write as they come") {
  for_each_seed(300, [](RandomShapes& random) {
    const Paste paste = random_paste(random);
    const auto across = mask::paste_axis(paste.box.x0, paste.box.x1, paste.cells.width, paste.photo.width);
    const auto down = mask::paste_axis(paste.box.y0, paste.box.y1, paste.cells.height, paste.photo.height);
    std::vector<Run> runs;
    for (int y = down.begin; y < down.end; ++y) {
      mask::paste_row(paste.grid.data(), across, down, paste.threshold, y,
                      [&](int x0, int x1) { runs.push_back({y, x0, x1}); });
    }
    CHECK(std::ranges::equal(runs, paste.mask().runs()));
  });
}

TEST_CASE("a pixel at the threshold is background") {
  Paste paste = solid({3, 3, 90, 70}, {100, 80});
  std::ranges::fill(paste.grid, 0.5F);
  CHECK(paste.mask().empty());
  paste.threshold = 0.49F;
  CHECK(paste.mask().area() > 5000);
}

TEST_CASE("a box that is inverted, not finite or off the photo gives an empty mask") {
  for (const Box box : {Box{9, 2, 3, 8}, Box{2, 9, 8, 3}, Box{not_a_number, 2, 8, 8}, Box{2, 2, 8, not_a_number},
                        Box{-infinity, 2, 8, 8}, Box{2, 2, 8, infinity}, Box{infinity, 2, infinity, 8},
                        Box{-0.9F, 2, -0.1F, 8}, Box{20, 2, 900, 8}, Box{2, -50, 8, 0}, Box{2, 1e30F, 8, 2e30F}}) {
    CHECK(solid(box, {20, 10}).mask() == Mask({20, 10}));
  }
}

TEST_CASE("a huge box costs only the photo's rows") {
  for (const float reach : {1e6F, 1e12F, 1e30F, std::numeric_limits<float>::max()}) {
    CHECK(solid({-reach, -reach, reach, reach}, {3840, 2160}).mask() == complement(Mask({3840, 2160})));
  }
}

TEST_CASE("a pixel that draws on a NaN is background") {
  for_each_seed(200, [](RandomShapes& random) {
    Paste paste = random_paste(random);
    for (float& value : paste.grid) value = random.integer(0, 15) == 0 ? not_a_number : value;
    const Bitmap pasted(paste.mask());
    const Bitmap expected(paste.photo, [&](int x, int y) {
      // On a line of cell centres, rounding decides which neighbour is read with no weight.
      const double u = padded_position(x, paste.box.x0, paste.box.x1, paste.cells.width);
      const double v = padded_position(y, paste.box.y0, paste.box.y1, paste.cells.height);
      const bool on_centres =
          (u > 0 && std::abs(u - std::round(u)) < 1e-9) || (v > 0 && std::abs(v - std::round(v)) < 1e-9);
      const double value = pasted_value(paste, x, y);
      return on_centres || std::abs(value - paste.threshold) < 1e-6 ? pasted.at(x, y) : value > paste.threshold;
    });
    CHECK(pasted == expected);
  });
}

TEST_CASE("extreme grid values stay inside the box") {
  for_each_seed(50, [](RandomShapes& random) {
    Paste paste = solid({10, 10, 30, 30}, {40, 40});
    const std::vector values{not_a_number, infinity, -infinity, 3e38F, -3e38F, 1e-45F, 1.0F};
    for (float& value : paste.grid) value = values[random.integer(0, 6)];
    CHECK(subtract(paste.mask(), Mask::from_rect(paste.photo, {9, 9, 31, 31})).empty());
  });
}

TEST_CASE("a wrong grid size or threshold is an error") {
  const std::vector grid(6, 1.0F);
  CHECK_THROWS_WITH_AS(paste_mask(grid, {2, 2}, {0, 0, 4, 4}, {8, 8}), doctest::Contains("6 values"), Error);
  CHECK_THROWS_AS(paste_mask(grid, {-2, -3}, {0, 0, 4, 4}, {8, 8}), Error);
  CHECK_THROWS_AS(paste_mask({}, {0, 0}, {0, 0, 4, 4}, {8, 8}), Error);
  CHECK_THROWS_AS(paste_mask(grid, {2, 3}, {0, 0, 4, 4}, {8, -8}), Error);
  CHECK_THROWS_AS(paste_mask(grid, {2, 3}, {0, 0, 4, 4}, {8, 8}, -0.1F), Error);
  CHECK_THROWS_AS(paste_mask(grid, {2, 3}, {0, 0, 4, 4}, {8, 8}, not_a_number), Error);
}

TEST_SUITE_END();

}  // namespace
}  // namespace velours::test
