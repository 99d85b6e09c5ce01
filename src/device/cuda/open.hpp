#pragma once

#include "engine/gpu.hpp"

namespace velours::cuda {

/// Takes none of the GPU's memory yet. Throws NoGpu if there is no such GPU, and GpuError with the reason if
/// there is one that cannot be used.
std::shared_ptr<Gpu> open_gpu(int index);

/// Loads LibTorch's CUDA half if there is one and the machine has a driver. Machines without one never pay for it.
/// LibTorch settles whether it has CUDA the first time that it is asked, so this must come before any model runs,
/// even in a build without CUDA: the host's own PyTorch may want it.
void load_cuda_libtorch();

}  // namespace velours::cuda
