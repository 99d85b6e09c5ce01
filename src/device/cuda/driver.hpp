// NVIDIA's driver and LibTorch's CUDA half. Both are found at run time, in a build without nvcc too.
#pragma once

#include <filesystem>

namespace velours::cuda {

/// Throws NoGpu if the machine has no driver, or CUDA_VISIBLE_DEVICES hides every GPU.
void expect_driver();

/// One of the driver's functions. Throws GpuError if there is none of that name.
void* driver_function(const char* name);

/// The file of LibTorch's CUDA half, which is then loaded. Throws GpuError with the reason if it cannot be.
std::filesystem::path expect_cuda_libtorch();

}  // namespace velours::cuda
