// Photos on a GPU, and the networks' inputs made from them there. `out` is on the GPU, and gets rows of RGB floats.
#pragma once

#include "engine/gpu.hpp"
#include "ops/resize.hpp"
#include "velours/frame_signature.hpp"
#include "velours/instances.hpp"

namespace velours::gpu {

/// Starts the photo on its way, unless it is there. However many steps read it, it goes up once.
void send_ahead(Gpu& gpu, const Photo& photo);

/// On the GPU if the photo is there, and otherwise on the CPU, with the same result. `gpu` may be null.
FrameSignature signature_of(const Photo& photo, Gpu* gpu);

/// As InputTransform::apply, on a region of the photo.
void resize_photo(Gpu& gpu, const Photo& photo, Rect region, const InputTransform& transform, Size resized, float* out);

/// Stretches each crop to `size`, to the same bytes as LibTorch's antialiased resize gives on the CPU.
void resize_crops(Gpu& gpu, const Photo& photo, std::span<const Crop> crops, Size size, const Normaliser& normalise,
                  float* out);

}  // namespace velours::gpu
