#include "device/cuda/driver.hpp"

#include <torch/csrc/inductor/aoti_torch/c/shim.h>

#include "base/loaded_file.hpp"
#include "device/cuda/open.hpp"

namespace velours::cuda {
namespace {

void* driver() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && (*visible == '\0' || *visible == '-')) throw NoGpu("CUDA_VISIBLE_DEVICES hides every GPU");
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr) throw NoGpu("this machine has no NVIDIA driver");
  return library;
}

}  // namespace

void expect_driver() { driver(); }

void* driver_function(const char* name) {
  void* function = dlsym(driver(), name);
  if (function == nullptr) throw GpuError(std::string("the NVIDIA driver lacks ") + name);
  return function;
}

std::filesystem::path expect_cuda_libtorch() {
  expect_driver();
  const auto file = file_holding(&aoti_torch_abi_version).replace_filename("libtorch_cuda.so");
  if (!exists(file))
    throw GpuError("this LibTorch was built without CUDA; build Velours with one that has it, such as pip's");
  if (dlopen(file.c_str(), RTLD_LAZY) == nullptr) throw GpuError(dlerror());
  return file;
}

void load_cuda_libtorch() {
  try {
    expect_cuda_libtorch();
  } catch (const GpuError&) {  // NOLINT(bugprone-empty-catch): open_gpu gives the reason to those who want a GPU
  }
}

}  // namespace velours::cuda
