// Integers only, so that the order of threads cannot change a result. On the CPU, kernels run on one thread.
#pragma once

#include <cstdint>

#include "mask/host_device.hpp"

namespace velours::gpu {

VELOURS_HOST_DEVICE inline void atomic_add(std::int64_t& sum, std::int64_t value) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(&sum), static_cast<unsigned long long>(value));
#else
  sum += value;
#endif
}

VELOURS_HOST_DEVICE inline void atomic_min(int& least, int value) {
#ifdef __CUDA_ARCH__
  atomicMin(&least, value);
#else
  least = lesser(least, value);
#endif
}

VELOURS_HOST_DEVICE inline void atomic_max(int& most, int value) {
#ifdef __CUDA_ARCH__
  atomicMax(&most, value);
#else
  most = greater(most, value);
#endif
}

}  // namespace velours::gpu
