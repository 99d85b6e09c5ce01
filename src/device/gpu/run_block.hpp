// Where masks' runs lie on a GPU.
#pragma once

#include <mutex>

#include "device/gpu/array.hpp"
#include "device/gpu/kernels/rows.hpp"
#include "mask/remote.hpp"

namespace velours::gpu {

/// The runs of masks that were made together. They come down in one transfer when the host first reads any, and then
/// leave the GPU, so that results which a host keeps do not fill it.
class RunBlock : public mask::RunStore {
 public:
  RunBlock(Gpu& gpu, Array<Run> runs) : gpu_(gpu.shared_from_this()), on_gpu_(std::move(runs)) {}

  [[nodiscard]] std::span<const Run> on_host() const override;

  /// The block that holds the mask's runs on this GPU. Empty if there is none.
  static Array<Run> find(const Gpu& gpu, const Mask& mask);

 private:
  mutable std::mutex mutex_;
  mutable std::shared_ptr<Gpu> gpu_;  // null once they have come down
  mutable Array<Run> on_gpu_;
  mutable std::vector<Run> on_host_;
};

/// Masks as kernels read them. Those that are not on the GPU go up together.
class MaskViews {
 public:
  MaskViews(Gpu& gpu, std::span<const Mask> masks);

  MaskView operator[](std::size_t index) const { return views_[index]; }

 private:
  std::vector<MaskView> views_;
  std::vector<Array<Run>> blocks_;
};

}  // namespace velours::gpu
