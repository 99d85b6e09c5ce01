#include <doctest/doctest.h>

#include <initializer_list>

#include "mask/bitmap.hpp"
#include "velours/error.hpp"
#include "velours/mask.hpp"

namespace velours::test {
namespace {

/// The bytes followed by their right checksum, to reach the checks behind it.
std::string sealed(std::initializer_list<std::uint8_t> body) {
  std::string bytes(body.begin(), body.end());
  std::uint32_t hash = 0x811C9DC5;
  for (const std::uint8_t byte : body) hash = (hash ^ byte) * 0x01000193;
  for (const int shift : {0, 8, 16, 24}) bytes += static_cast<char>(hash >> shift);
  return bytes;
}

TEST_SUITE_BEGIN("pack");

TEST_CASE("unpacking gives back the mask") {
  for_each_seed(300, [](RandomShapes& random) {
    const Bitmap bitmap = random.bitmap(random.size());
    CHECK(Bitmap(unpack_mask(pack_mask(bitmap.mask()))) == bitmap);
  });
  constexpr int side = Mask::max_side;
  const Mask corners = Mask::from_runs({side, side}, {{0, side - 1, side}, {side - 1, 0, 1}});
  CHECK(unpack_mask(pack_mask(corners)) == corners);
  CHECK(unpack_mask(pack_mask(Mask())) == Mask());
}

TEST_CASE("the stored form is fixed, and takes three bytes for a run near the last") {
  CHECK(pack_mask(Mask::from_runs({300, 4}, {{1, 2, 5}, {2, 1, 6}})) == sealed({1, 0xAC, 2, 4, 2, 1, 4, 10, 1, 1, 2}));
  CHECK(pack_mask(Mask::from_rect({3840, 2160}, {1000, 500, 3000, 1500})).size() < 3020);
}

TEST_CASE("a flipped bit, a cut or an added byte is an error") {
  const std::string bytes = pack_mask(drawn_mask({".###.", "#...#", ".###."}));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    CHECK_THROWS_AS(unpack_mask(bytes.substr(0, i)), Error);
    for (int bit = 0; bit < 8; ++bit) {
      std::string damaged = bytes;
      damaged[i] = static_cast<char>(damaged[i] ^ (1 << bit));
      CHECK_THROWS_AS(unpack_mask(damaged), Error);
    }
  }
  CHECK_THROWS_AS(unpack_mask(bytes + '\0'), Error);
}

TEST_CASE("impossible content is an error even with the right checksum") {
  CHECK(unpack_mask(sealed({1, 4, 1, 1, 0, 2, 6})) == drawn_mask({".##."}));
  CHECK_THROWS_WITH_AS(unpack_mask(sealed({2, 4, 1, 0})), doctest::Contains("format 2"), Error);
  for (const std::string& bytes : {
           sealed({1, 4, 1, 1, 1, 2, 6}),                                         // below the photo
           sealed({1, 4, 1, 1, 0, 1, 6}),                                         // left of it
           sealed({1, 4, 1, 1, 0, 2, 10}),                                        // right of it
           sealed({1, 4, 1, 1, 0, 2, 2}),                                         // an empty run
           sealed({1, 4, 1, 2, 0, 0, 2, 0, 2, 2}),                                // touching runs
           sealed({1, 4, 1, 0, 0}),                                               // a byte left over
           sealed({1, 4, 1, 0xFF, 0xFF, 0xFF, 0xFF, 0x7F}),                       // more runs than bytes
           sealed({1, 0xFF, 0xFF, 0xFF, 0x7F, 1, 0}),                             // too wide
           sealed({0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80}),  // an endless number
       }) {
    CHECK_THROWS_WITH_AS(unpack_mask(bytes), "the stored mask is damaged", Error);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace velours::test
