#include "base/arena.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace velours {

Arena& Arena::shared() {
  static auto* const arena = new Arena;
  return *arena;
}

void* Arena::allocate(std::size_t bytes) {
  constexpr std::size_t least = 1 << 20;
  constexpr std::size_t page = 1 << 16;  // the largest that Linux has
  if (bytes < least) return nullptr;
  const std::size_t size = (bytes + page - 1) / page * page;
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return nullptr;
  const auto best =
      std::ranges::min_element(free_, {}, [&](const auto& gap) { return std::pair(gap.second < size, gap.second); });
  if (best == free_.end() || best->second < size) {
    void* fresh = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return fresh == MAP_FAILED ? nullptr : used_.emplace(static_cast<std::byte*>(fresh), size).first->first;
  }
  std::byte* const block = best->first + best->second - size;
  used_.emplace(block, size);
  best->second -= size;
  if (best->second == 0) free_.erase(best);
  return block;
}

void Arena::free(void* block) {
  const std::scoped_lock lock(mutex_);
  auto gap = free_.insert(used_.extract(static_cast<std::byte*>(block))).position;
  const auto join_next = [&](auto first) {
    const auto next = std::next(first);
    if (next == free_.end() || first->first + first->second != next->first) return;
    first->second += next->second;
    free_.erase(next);
  };
  join_next(gap);
  if (gap != free_.begin()) join_next(std::prev(gap));
}

void Arena::trim() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [start, size] : free_) munmap(start, size);
  free_.clear();
}

void Arena::close() {
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }
  trim();
}

}  // namespace velours
