#include "mask/sizes.hpp"

#include <fmt/format.h>

#include "velours/error.hpp"
#include "velours/mask.hpp"

namespace velours::mask {

void require_valid_size(Size size) {
  if (size.width < 0 || size.height < 0 || size.width > Mask::max_side || size.height > Mask::max_side) {
    throw Error(fmt::format("a mask cannot be {}x{} pixels: each side must be from 0 to {}", size.width, size.height,
                            Mask::max_side));
  }
}

void require_same_size(Size a, Size b) {
  if (a != b) {
    throw Error(fmt::format("masks of different photo sizes cannot be combined: {}x{} and {}x{}", a.width, a.height,
                            b.width, b.height));
  }
}

}  // namespace velours::mask
