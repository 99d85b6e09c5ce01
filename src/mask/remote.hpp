// Masks whose runs are on a GPU. Their areas and bounds are on the host, and the runs follow only when they are read.
#pragma once

#include <memory>
#include <span>

#include "velours/mask.hpp"

namespace velours::mask {

/// The runs of several masks, one mask after another.
class RunStore {
 public:
  virtual ~RunStore() = default;
  /// Valid as long as the store. Any thread may ask.
  [[nodiscard]] virtual std::span<const Run> on_host() const = 0;
};

/// Where one mask's runs are.
struct Remote {
  std::shared_ptr<const RunStore> store;
  std::size_t first = 0;
  std::size_t count = 0;

  /// The runs must be as Mask::runs promises, with this area and these bounds.
  [[nodiscard]] Mask as_mask(Size size, std::int64_t area, Rect bounds) const;
  /// Has no store if the mask was made on the host.
  static const Remote& of(const Mask& mask);
};

}  // namespace velours::mask
