// A compiled package reads past its input if that has another shape than it was exported for. It checks only under an
// environment variable, so Velours reads those checks from the source that the package carries, and makes them itself.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>

namespace velours::model {

struct InputRules {
  struct Side {
    std::int64_t least = 1;
    std::int64_t most = std::numeric_limits<std::int64_t>::max();
  };

  /// Throws Error unless the source is of a network that takes one batch of float32 images of one size.
  static InputRules in_wrapper(std::string_view source);

  [[nodiscard]] bool allow(std::span<const std::int64_t> shape) const;
  /// Such as "[1 to 16, 3, 224, 224]".
  [[nodiscard]] std::string text() const;

  std::array<Side, 4> sides = {};
  bool is_channels_last = false;
};

}  // namespace velours::model
