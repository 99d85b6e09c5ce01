// In place of the files that need a CUDA compiler, where there is none.
#include "device/cuda/driver.hpp"
#include "device/cuda/open.hpp"

namespace velours {
namespace {

[[noreturn]] void refuse() {
  cuda::expect_driver();
  throw GpuError("this Velours was built without CUDA; build it where CMake finds nvcc 12 or later");
}

}  // namespace

std::shared_ptr<Gpu> cuda::open_gpu(int /*index*/) { refuse(); }

Photo borrow_device_photo(const Frame& /*frame*/, void* /*cuda_stream*/, const PhotoInfo& /*info*/) { refuse(); }

}  // namespace velours
