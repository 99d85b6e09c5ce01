#include "base/arena.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <span>
#include <vector>

#include "base/host_memory.hpp"

namespace velours {
namespace {

constexpr std::size_t megabyte = 1 << 20;

TEST_CASE("an arena's blocks never overlap, and a trim leaves those in use") {
  Arena arena;
  std::minstd_rand random;
  std::vector<std::span<char>> blocks(8);
  for (int round = 0; round < 400; ++round) {
    const auto slot = static_cast<char>(random() % blocks.size());
    std::span<char>& block = blocks[slot];
    if (!block.empty()) {
      REQUIRE((block.front() == slot && block.back() == slot));
      arena.free(block.data());
    }
    block = {};
    const std::size_t bytes = megabyte + random() % (4 * megabyte);
    const std::span fresh(static_cast<char*>(arena.allocate(bytes)), bytes);
    REQUIRE(std::ranges::none_of(blocks, [&](auto other) {
      return std::less()(other.data(), fresh.data() + bytes) && std::less()(fresh.data(), other.data() + other.size());
    }));
    block = fresh;
    block.front() = block.back() = slot;
    if (round % 50 == 0) arena.trim();
  }
}

TEST_CASE("an arena joins its gaps, and keeps their pages until it is closed") {
  Arena arena;
  auto* const whole = static_cast<char*>(arena.allocate(30 * megabyte));
  std::fill_n(whole, 30 * megabyte, 1);
  arena.free(whole);
  const std::vector parts{arena.allocate(10 * megabyte), arena.allocate(10 * megabyte), arena.allocate(10 * megabyte)};
  for (const int part : {0, 2, 1}) arena.free(parts[part]);
  REQUIRE(arena.allocate(30 * megabyte) == whole);
  CHECK(whole[0] == 1);
  arena.free(whole);

  const std::int64_t before = resident_bytes();
  arena.close();
  CHECK(before - resident_bytes() > 25 * megabyte);
  CHECK(arena.allocate(megabyte) == nullptr);
}

}  // namespace
}  // namespace velours
