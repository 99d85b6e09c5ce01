#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda.h>
#include <cuda_runtime.h>

#include <string>

#include "device/cuda/driver.hpp"
#include "device/cuda/runtime.hpp"
#include "device/gpu/kernels/kernel.hpp"
#include "velours/error.hpp"

namespace velours::cuda {
namespace {

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  if (status == cudaErrorMemoryAllocation) throw OutOfGpuMemory();
  throw GpuError(std::string("CUDA could not ") + doing + ": " + cudaGetErrorString(status));
}

cudaStream_t typed(Stream stream) { return static_cast<cudaStream_t>(stream); }

/// CUB counts in 32 bits here, which halves its code.
int narrowed(std::int64_t count) {
  if (count > INT_MAX) throw OutOfGpuMemory("there are too many items to work on at once");
  return static_cast<int>(count);
}

/// CUB is called twice: first without memory, to ask how much it needs.
template <class Call>
void call_cub(const char* doing, const Scratch& scratch, Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes), doing);
  check(call(scratch(std::max<std::size_t>(bytes, 1)), bytes), doing);
}

// The runtime would make a context on GPU 0, of some hundred MB, to answer what the next two ask of the driver.
#define VELOURS_FROM_DRIVER(name) reinterpret_cast<decltype(&name)>(driver_function(#name))

/// For calls outside a session. It leaves the host's choice of GPU as it was, even if it has made none.
class CurrentGpu {
 public:
  explicit CurrentGpu(int gpu) {
    VELOURS_FROM_DRIVER(cuCtxGetCurrent)(&earlier_);
    check(cudaSetDevice(gpu), "choose the frame's GPU");
  }
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu() { set_context_(earlier_); }

 private:
  decltype(&cuCtxSetCurrent) set_context_ = VELOURS_FROM_DRIVER(cuCtxSetCurrent);
  CUcontext earlier_ = nullptr;
};

int gpu_holding(const void* byte) {
  CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned type = 0;
  int gpu = 0;
  void* answers[] = {&type, &gpu};
  const CUresult status =
      VELOURS_FROM_DRIVER(cuPointerGetAttributes)(2, asked, answers, reinterpret_cast<CUdeviceptr>(byte));
  if (status != CUDA_SUCCESS || type != CU_MEMORYTYPE_DEVICE) throw Error("the frame is not in a GPU's memory");
  return gpu;
}

constexpr int block_threads = 256;

template <class Body>
__global__ void __launch_bounds__(block_threads) for_each_thread(Body body, std::int64_t threads) {
  const std::int64_t thread = std::int64_t{blockIdx.x} * block_threads + threadIdx.x;
  if (thread < threads) body(thread);
}

}  // namespace

int device_count() {
  expect_driver();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    throw GpuError("the NVIDIA driver is too old for CUDA " + std::to_string(CUDART_VERSION / 1000));
  }
  // Too little memory is no OutOfGpuMemory here: it is the host's address space, and no wait will help.
  if (status != cudaSuccess && status != cudaErrorNoDevice) {
    throw GpuError(std::string("CUDA could not start: ") + cudaGetErrorString(status));
  }
  throw GpuError("this machine has no GPU that CUDA may use");
}

Card card_of(int index) {
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, index), "describe the GPU");
  int driver_version = 0;
  check(cudaDriverGetVersion(&driver_version), "describe the driver");
  return {card.name,
          {card.uuid.bytes, sizeof card.uuid.bytes},
          10 * card.major + card.minor,
          static_cast<std::int64_t>(card.totalGlobalMem),
          driver_version};
}

void start_device(int index) { check(cudaInitDevice(index, 0, 0), "start the GPU"); }

void choose_device(int index) { check(cudaSetDevice(index), "choose the GPU"); }

std::optional<std::size_t> free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  if (cudaMemGetInfo(&free, &total) == cudaSuccess) return free;
  cudaGetLastError();
  return std::nullopt;
}

void clear(void* device, std::size_t bytes, Stream stream) {
  check(cudaMemsetAsync(device, 0, bytes, typed(stream)), "clear memory");
}

void upload(void* device, const void* host, std::size_t bytes, Stream stream) {
  // From pageable memory, this returns once the driver has its own copy.
  check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, typed(stream)), "copy to the GPU");
}

void download(void* host, const void* device, std::size_t bytes, Stream stream) {
  check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, typed(stream)), "copy from the GPU");
  check(cudaStreamSynchronize(typed(stream)), "finish its work");
}

void launch(const gpu::Kernel& kernel, std::int64_t threads, Stream stream) {
  const int blocks = narrowed((threads + block_threads - 1) / block_threads);
  std::visit([&](const auto& body) { for_each_thread<<<blocks, block_threads, 0, typed(stream)>>>(body, threads); },
             kernel.body);
  check(cudaGetLastError(), "launch a kernel");
}

void scan(std::int64_t* values, std::int64_t count, const Scratch& scratch, Stream stream) {
  call_cub("scan", scratch, [&](void* memory, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(memory, bytes, values, values, narrowed(count), typed(stream));
  });
}

void sort(const std::uint64_t* keys, const int* values, std::uint64_t* sorted_keys, int* sorted_values,
          std::int64_t count, int bits, const Scratch& scratch, Stream stream) {
  call_cub("sort", scratch, [&](void* memory, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(memory, bytes, keys, sorted_keys, values, sorted_values, narrowed(count), 0,
                                           bits, typed(stream));
  });
}

int await_frame(const Frame& frame, Stream stream) {
  device_count();
  const int gpu = gpu_holding(frame.pixels);
  // A kernel that read past the memory would spoil the GPU for the whole process.
  gpu_holding(frame.pixels + (frame.size.height - 1) * frame.stride + row_bytes(frame) - 1);
  const CurrentGpu current(gpu);
  check(cudaStreamSynchronize(typed(stream)), "wait for the frame");
  return gpu;
}

void download_frame(std::uint8_t* host, const Frame& frame, int gpu) {
  const CurrentGpu current(gpu);
  const std::size_t width = row_bytes(frame);
  check(cudaMemcpy2D(host, width, frame.pixels, frame.stride, width, frame.size.height, cudaMemcpyDeviceToHost),
        "copy the frame from the GPU");
}

}  // namespace velours::cuda
