#include "base/pixel_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <span>
#include <utility>

namespace velours {
namespace {

using Pages = std::span<std::uint8_t>;

/// Given no pages, it hands out a spare. Given some, it keeps them, and hands back what they pushed out.
Pages exchange_spare(Pages pages) {
  static constinit std::mutex mutex;
  static constinit std::array<Pages, most_photos_at_once> spares;
  const std::scoped_lock lock(mutex);
  auto* const other = std::ranges::find(spares, !pages.empty(), &Pages::empty);
  return std::exchange(other != spares.end() ? *other : spares.front(), pages);
}

void unmap(Pages pages) {
  if (!pages.empty()) munmap(pages.data(), pages.size());
}

}  // namespace

std::shared_ptr<std::uint8_t> allocate_pixels(std::size_t bytes) {
  constexpr std::size_t least_to_map = 4'000'000;
  constexpr std::size_t most_to_keep = 64'000'000;
  if (bytes < least_to_map) {
    const auto small = std::make_shared_for_overwrite<std::uint8_t[]>(bytes);
    return {small, small.get()};
  }
  Pages pages = exchange_spare({});
  if (pages.size() != bytes) {
    unmap(pages);
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    pages = {static_cast<std::uint8_t*>(start), bytes};
  }
  return {pages.data(),
          [pages](std::uint8_t* /*start*/) { unmap(pages.size() <= most_to_keep ? exchange_spare(pages) : pages); }};
}

void free_spare_pixels() {
  for (std::size_t i = 0; i < most_photos_at_once; ++i) unmap(exchange_spare({}));
}

}  // namespace velours
