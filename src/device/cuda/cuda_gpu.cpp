// A real GPU. Its memory and streams are LibTorch's, reached through the interface that LibTorch has for any device, so
// this file is the same against a LibTorch with CUDA and one without.
#include <ATen/Context.h>
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <fmt/format.h>

#include "base/files.hpp"
#include "base/frame.hpp"
#include "base/loaded_file.hpp"
#include "base/text.hpp"
#include "device/cuda/driver.hpp"
#include "device/cuda/open.hpp"
#include "device/cuda/runtime.hpp"
#include "device/torch/torch_call.hpp"
#include "ops/parallel.hpp"
#include "velours/memory.hpp"

namespace velours::cuda {
namespace {

/// Goes through pinned memory and a stream of its own, so that the copy runs beside the networks.
class PinnedUpload : public Gpu::Upload {
 public:
  PinnedUpload(const Frame& frame, c10::Stream copying, c10::Stream working) : copying_(copying), working_(working) {
    const c10::StreamGuard guard(copying);
    const std::ptrdiff_t width = row_bytes(frame);
    const at::Tensor pinned = at::empty({frame.size.height, width}, at::dtype(at::kByte).pinned_memory(true));
    auto* rows = pinned.mutable_data_ptr<std::uint8_t>();
    in_parallel(frame.size.height, [&](int begin, int end) {
      for (int y = begin; y < end; ++y) std::copy_n(frame.pixels + y * frame.stride, width, rows + y * width);
    });
    bytes_ = at::empty(pinned.sizes(), at::dtype(at::kByte).device(copying.device()));
    bytes_.copy_(pinned, /*non_blocking=*/true);  // LibTorch keeps `pinned` until the copy ends
    arrived_.record(copying);
  }

  /// The next upload may get the same memory, so it must wait for the work that reads this one. `record_stream` would
  /// see to that, but on a GPU that has failed it throws from the tensor's destructor.
  ~PinnedUpload() override {
    try {
      c10::Event read(c10::kCUDA);
      read.record(working_);
      read.block(copying_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): such a GPU does no more work
    }
  }

  const std::uint8_t* arrival() override {
    torch_call([&] { arrived_.block(working_); });
    return bytes_.const_data_ptr<std::uint8_t>();
  }

 private:
  c10::Stream copying_;
  c10::Stream working_;
  c10::Event arrived_{c10::kCUDA};
  at::Tensor bytes_;
};

class CudaGpu : public Gpu {
 public:
  explicit CudaGpu(int index) : device_(c10::kCUDA, static_cast<c10::DeviceIndex>(index)) {}
  CudaGpu(const CudaGpu&) = delete;
  CudaGpu& operator=(const CudaGpu&) = delete;
  ~CudaGpu() override { free_pinned_memory(); }

  [[nodiscard]] Identity identity() const override {
    const Card card = card_of(index());
    const std::filesystem::path driver = file_holding(driver_function("cuInit"));
    return {fmt::format("{}, sm_{}, {}; driver for CUDA {}.{}", card.name, card.architecture, bytes_text(card.bytes),
                        card.driver_version / 1000, card.driver_version % 1000 / 10),
            fmt::format("{} {} {} {}", card.uuid, driver.string(), light_stamp_of(driver),
                        light_stamp_of(expect_cuda_libtorch()))};
  }

  [[nodiscard]] int index() const override { return device_.index(); }
  [[nodiscard]] std::string torch_device() const override { return device_.str(); }

  void on_stream(const std::function<void()>& work) override {
    torch_call([&] {
      const c10::StreamGuard guard(streams().working);
      // Our copy of the CUDA runtime is not LibTorch's, which may have put off choosing the GPU.
      choose_device(index());
      const at::NoTF32Guard true_float32;
      try {
        torch_call(work);
      } catch (const GpuError&) {
        // Short of memory, cuDNN and cuBLAS report that they found no engine or could not start.
        constexpr std::size_t nearly_full = 512'000'000;
        if (free_bytes().value_or(nearly_full) < nearly_full) throw OutOfGpuMemory();
        throw;
      }
    });
  }

  Memory memory() override {
    Memory memory;
    try {
      on_stream([&] {
        c10::DeviceAllocator& allocator = *c10::getDeviceAllocator(c10::kCUDA);
        const auto stats = allocator.getDeviceStats(device_.index());
        constexpr auto all = static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);
        memory = {stats.allocated_bytes[all].current, stats.reserved_bytes[all].current,
                  static_cast<std::int64_t>(allocator.getMemoryInfo(device_.index()).first)};
      });
    } catch (const OutOfGpuMemory&) {
      return {};
    }
    return memory;
  }

  void free_caches() override {
    try {
      if (streams_) on_stream([] { c10::getDeviceAllocator(c10::kCUDA)->emptyCache(); });
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a GPU that has failed has nothing to give back
    }
    free_pinned_memory();
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    const auto tensor = std::make_shared<at::Tensor>();
    on_stream([&] { *tensor = at::empty({static_cast<std::int64_t>(bytes)}, at::dtype(at::kByte).device(device_)); });
    return {tensor, tensor->mutable_data_ptr()};
  }

  void clear(void* device, std::size_t bytes) override {
    on_stream([&] { cuda::clear(device, bytes, stream()); });
  }

  void upload(void* device, const void* host, std::size_t bytes) override {
    on_stream([&] { cuda::upload(device, host, bytes, stream()); });
  }

  std::shared_ptr<Upload> start_upload(const Frame& frame) override {
    return torch_call([&] { return std::make_shared<PinnedUpload>(frame, streams().copying, streams().working); });
  }

  void download(void* host, const void* device, std::size_t bytes) override {
    on_stream([&] { cuda::download(host, device, bytes, stream()); });
  }

  void launch(const gpu::Kernel& kernel, std::int64_t threads) override {
    on_stream([&] { cuda::launch(kernel, threads, stream()); });
  }

  void scan(std::int64_t* values, std::int64_t count) override {
    std::shared_ptr<void> memory;
    on_stream([&] { cuda::scan(values, count, scratch(memory), stream()); });
  }

  void sort(const std::uint64_t* keys, const int* values, std::uint64_t* sorted_keys, int* sorted_values,
            std::int64_t count, int bits) override {
    std::shared_ptr<void> memory;
    on_stream([&] { cuda::sort(keys, values, sorted_keys, sorted_values, count, bits, scratch(memory), stream()); });
  }

 private:
  struct Streams {
    c10::Stream working;
    c10::Stream copying;
  };

  /// Made at first use, since that is what takes the GPU's memory for a context.
  const Streams& streams() {
    if (!streams_) {
      // A full GPU then fails in our call, and does not leave LibTorch half started.
      cuda::start_device(index());
      at::globalContext().lazyInitDevice(c10::kCUDA);
      const c10::impl::VirtualGuardImpl backend(c10::kCUDA);
      streams_ = {backend.getStreamFromGlobalPool(device_), backend.getStreamFromGlobalPool(device_)};
    }
    return *streams_;
  }

  /// LibTorch would keep it for good, and the system can neither swap it out nor give it to others.
  void free_pinned_memory() noexcept {
    try {
      if (streams_) on_stream([] { at::getHostAllocator(c10::kCUDA)->empty_cache(); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the GPU has failed, or the process is ending
    }
  }

  Stream stream() { return streams().working.native_handle(); }

  Scratch scratch(std::shared_ptr<void>& memory) {
    return [this, &memory](std::size_t bytes) { return (memory = allocate(bytes)).get(); };
  }

  c10::Device device_;
  std::optional<Streams> streams_;
};

}  // namespace

std::shared_ptr<Gpu> open_gpu(int index) {
  expect_cuda_libtorch();
  const int count = device_count();
  if (index >= count) throw NoGpu(fmt::format("this machine has {}, counted from 0", counted(count, "GPU")));
  if (!at::hasCUDA()) throw GpuError("LibTorch sees no GPU; the driver may be too old for it");
  return std::make_shared<CudaGpu>(index);
}

}  // namespace velours::cuda
