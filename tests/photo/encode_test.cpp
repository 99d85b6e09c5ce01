#include "io/photo/encode.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "io/photo/decode.hpp"
#include "io/photo/shrink.hpp"
#include "photo/images.hpp"
#include "velours/error.hpp"

namespace velours::photo {
namespace {

using test::noise;
using test::painted;
using test::same_pixels;

TEST_CASE("an encoded JPEG keeps its colours") {
  const Image image = painted({61, 47}, [](int x, int y, int channel) { return 60 * channel + x + y; });
  const Image decoded = decode(encode_jpeg(image, 95));
  REQUIRE(decoded.size() == image.size());
  int worst = 0;
  for (int y = 0; y < 47; ++y) {
    for (int i = 0; i < 61 * Image::channels; ++i)
      worst = std::max(worst, std::abs(decoded.row(y)[i] - image.row(y)[i]));
  }
  CHECK(worst <= 3);
}

TEST_CASE("a lower quality makes a smaller JPEG") {
  CHECK(encode_jpeg(noise({200, 200}), 30).size() < encode_jpeg(noise({200, 200}), 90).size() / 2);
}

TEST_CASE("an image that a JPEG cannot hold is refused") {
  CHECK_THROWS_WITH_AS(static_cast<void>(encode_jpeg({}, 80)), "a JPEG cannot have 0 x 0 pixels", PhotoError);
  CHECK_THROWS_AS(static_cast<void>(encode_jpeg(noise({70000, 1}), 80)), PhotoError);
}

TEST_CASE("gaps between rows do not matter to encoding or shrinking") {
  const Image whole = noise({100, 40});
  const Image left({std::shared_ptr<void>(), whole.row(0)}, {30, 40}, whole.stride());
  const Image copy = painted(left.size(), [&](int x, int y, int channel) { return whole.row(y)[x * 3 + channel]; });
  CHECK(encode_jpeg(left, 80) == encode_jpeg(copy, 80));
  CHECK(same_pixels(shrink_to_fit(left, 17), shrink_to_fit(copy, 17)));
}

TEST_CASE("shrinking keeps the shape, and never enlarges") {
  CHECK(shrink_to_fit(noise({384, 216}), 64).size() == Size{64, 36});
  CHECK(shrink_to_fit(noise({216, 384}), 64).size() == Size{36, 64});
  CHECK(shrink_to_fit(noise({1000, 1}), 10).size() == Size{10, 1});
  const Image small = noise({20, 10});
  CHECK(shrink_to_fit(small, 64).row(0) == small.row(0));
  CHECK_THROWS_AS(static_cast<void>(shrink_to_fit(small, 0)), Error);
}

TEST_CASE("shrinking averages every pixel") {
  const Image stripes = painted({64, 32}, [](int x, int, int) { return x % 4 == 0 ? 200 : 0; });
  CHECK(same_pixels(shrink_to_fit(stripes, 16), painted({16, 8}, [](int, int, int) { return 50; })));
}

TEST_CASE("a pixel that two output pixels share counts in each by its part") {
  const Image ramp = painted({3, 3}, [](int x, int y, int channel) { return 30 * x + 60 * y + channel; });
  const Image expected = painted({2, 2}, [](int x, int y, int channel) { return 30 + 40 * x + 80 * y + channel; });
  CHECK(same_pixels(shrink_to_fit(ramp, 2), expected));
}

}  // namespace
}  // namespace velours::photo
