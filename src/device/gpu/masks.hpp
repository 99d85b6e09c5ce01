// The operations of velours/mask.hpp on a GPU, with exactly their results. The masks that they give stay there.
#pragma once

#include "engine/gpu.hpp"
#include "velours/mask.hpp"

namespace velours::gpu {

/// Whether the mask's runs are in this GPU's memory.
bool holds(const Gpu& gpu, const Mask& mask);

/// `grids` is on the GPU, with one grid for each box.
std::vector<Mask> paste_masks(Gpu& gpu, const float* grids, Size grid_size, std::span<const Box> boxes, Size photo,
                              float threshold = 0.5F);

/// `bitmaps` is on the GPU, with `count` of them.
std::vector<Mask> masks_from_bitmaps(Gpu& gpu, const std::uint8_t* bitmaps, Size size, std::size_t count);

std::vector<double> iou_matrix(Gpu& gpu, std::span<const Mask> rows, std::span<const Mask> columns);

/// `max_iou` must not be negative.
std::vector<NmsSurvivor> priority_nms(Gpu& gpu, std::span<const NmsCandidate> candidates, double max_iou,
                                      std::int64_t min_area);

}  // namespace velours::gpu
