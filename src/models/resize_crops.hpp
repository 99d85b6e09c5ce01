// Antialiased resizing, to the bytes that torchvision's Resize gives.
#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "engine/gpu.hpp"
#include "models/interface/card.hpp"
#include "ops/resize.hpp"
#include "velours/instances.hpp"

namespace velours::model {

/// The crops at one size and normalised, as N×3×H×W. `gpu` is null on the CPU.
at::Tensor resize_crops(Gpu* gpu, const Photo& photo, std::span<const Crop> crops, Size size,
                        const Normaliser& normalise);

/// The same with each crop's middle square, as torchvision's Resize and CenterCrop give it. The CPU does the work.
at::Tensor centre_crops(Gpu* gpu, const Photo& photo, std::span<const Crop> crops, int side, CentreCrop how,
                        const Normaliser& normalise);

/// `resize_crops` for images in the host's memory.
at::Tensor resize_crops(std::span<const Image> images, Size size, const Normaliser& normalise);

}  // namespace velours::model
