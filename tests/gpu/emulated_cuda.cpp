// In place of src/device/cuda in a second copy of the library, through which pytest reaches an emulated GPU. Any memory
// counts as that GPU's.
#include <cstring>

#include "base/frame.hpp"
#include "device/cuda/open.hpp"
#include "device/cuda/runtime.hpp"
#include "gpu/emulated_gpu.hpp"
#include "gpu/sabotage.hpp"
#include "gpu/watched_gpu.hpp"
#include "velours/error.hpp"

namespace velours::cuda {

std::shared_ptr<Gpu> open_gpu(int index) {
  if (index > 0) throw NoGpu("there is one emulated GPU");
  const auto gpu = std::make_shared<test::WatchedGpu>(test::emulated_gpu());
  if (const char* kernel = std::getenv("VELOURS_TEST_SABOTAGE")) gpu->before_launch = test::sabotages.at(kernel);
  return gpu;
}

void load_cuda_libtorch() {}

int await_frame(const Frame& /*frame*/, Stream /*stream*/) { return 0; }

void download_frame(std::uint8_t* host, const Frame& frame, int /*gpu*/) {
  for (int y = 0; y < frame.size.height; ++y) {
    std::memcpy(host + y * row_bytes(frame), frame.pixels + y * frame.stride, row_bytes(frame));
  }
}

}  // namespace velours::cuda
