// Photos are decoded on several threads, and malloc would keep up to 64 MB for each of them that nothing can take back.
// So large ones get pages of their own, and those that were freed last wait for the next photos of their size.
#pragma once

#include <cstdint>
#include <memory>

namespace velours {

/// The most that a job on the CPU decodes or searches side by side.
inline constexpr std::size_t most_photos_at_once = 4;

/// Not initialised. Throws std::bad_alloc.
std::shared_ptr<std::uint8_t> allocate_pixels(std::size_t bytes);

void free_spare_pixels();

}  // namespace velours
