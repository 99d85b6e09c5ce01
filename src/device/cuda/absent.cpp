// In place of this folder's other files where there is no CUDA compiler.
#include "device/cuda/open.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

constexpr const char* reason = "this Velours was built without CUDA";

}  // namespace

std::shared_ptr<Gpu> cuda::open_gpu(int /*index*/) { throw GpuError(reason); }

void cuda::load_cuda_libtorch() {}

Photo borrow_device_photo(const Frame& /*frame*/, void* /*cuda_stream*/, const PhotoInfo& /*info*/) {
  throw GpuError(reason);
}

}  // namespace velours
