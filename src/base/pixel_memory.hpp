// Photos are decoded on several threads, and malloc would keep up to 64 MB for each of them that nothing can take back.
// So large ones get pages of their own, and two that were freed wait for the next photos of their size.
#pragma once

#include <cstdint>
#include <memory>

namespace velours {

/// Not initialised. Throws std::bad_alloc.
std::shared_ptr<std::uint8_t> allocate_pixels(std::size_t bytes);

void free_spare_pixels();

}  // namespace velours
