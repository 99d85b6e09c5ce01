// The GPUs that each test runs on.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>

#include "base/frame.hpp"
#include "device/cuda/open.hpp"
#include "gpu/emulated_gpu.hpp"
#include "gpu/watched_gpu.hpp"
#include "mask/bitmap.hpp"
#include "velours/error.hpp"

namespace velours::test {

/// The emulated GPU, then the machine's if it has one. With VELOURS_TEST_GPU set, only the machine's, which must be
/// there.
inline void on_each_gpu(const std::function<void(WatchedGpu&)>& test) {
  const auto run = [&](const std::shared_ptr<Gpu>& gpu) {
    INFO("on ", gpu->torch_device());
    test(*std::make_shared<WatchedGpu>(gpu));
  };
  if (std::getenv("VELOURS_TEST_GPU") != nullptr) return run(cuda::open_gpu(0));
  run(emulated_gpu());
  std::shared_ptr<Gpu> real;
  try {
    real = cuda::open_gpu(0);
  } catch (const GpuError&) {
    return;
  }
  run(real);
}

inline void for_each_gpu_and_seed(unsigned seeds, const std::function<void(WatchedGpu&, RandomShapes&)>& check) {
  if (std::getenv("VELOURS_TEST_FEW_SEEDS") != nullptr) seeds /= 5;
  on_each_gpu([&](WatchedGpu& gpu) { for_each_seed(seeds, [&](RandomShapes& random) { check(gpu, random); }); });
}

}  // namespace velours::test
