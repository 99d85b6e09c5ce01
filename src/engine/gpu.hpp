// All that Velours asks of a GPU. src/device/cuda answers with a real one, and the tests also with the CPU.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "engine/photo_cache.hpp"
#include "velours/error.hpp"

namespace velours {

namespace gpu {
struct Kernel;
class Trials;
}  // namespace gpu

class OutOfGpuMemory : public OutOfMemory {
 public:
  explicit OutOfGpuMemory(const std::string& message = "there is not enough memory on the GPU")
      : OutOfMemory(message) {}
};

/// The machine has no such GPU, or its user has hidden it.
class NoGpu : public GpuError {
 public:
  using GpuError::GpuError;
};

/// The GPU's results differ from the CPU's, so a session must not go back to it.
class WrongGpuResults : public GpuError {
 public:
  using GpuError::GpuError;
};

/// One session's use of a GPU. Work is queued in order on one stream. Only `download` may be called from any thread.
/// Every call throws OutOfGpuMemory or GpuError if it fails.
class Gpu : public std::enable_shared_from_this<Gpu> {
 public:
  /// A frame on its way up, beside the stream's work.
  class Upload {
   public:
    virtual ~Upload() = default;
    /// Makes later work wait for the frame, and says where it is. Its rows have no gaps.
    virtual const std::uint8_t* arrival() = 0;
  };

  /// In bytes. The first two are the whole process's.
  struct Memory {
    std::int64_t allocated = 0;
    std::int64_t reserved = 0;  ///< With what LibTorch keeps for later.
    std::int64_t free = 0;      ///< The driver's figure. 0 if there is too little even to ask.
  };

  struct Identity {
    std::string description;  ///< The card and the driver, for people.
    std::string fingerprint;  ///< Changes with the card, the driver or LibTorch's CUDA half.
  };

  virtual ~Gpu() = default;

  [[nodiscard]] virtual Identity identity() const = 0;
  [[nodiscard]] virtual int index() const = 0;
  /// LibTorch's name for it.
  [[nodiscard]] virtual std::string torch_device() const = 0;
  /// Runs `work` with LibTorch set to this GPU and stream.
  virtual void on_stream(const std::function<void()>& work) = 0;

  [[nodiscard]] virtual Memory memory() = 0;
  /// Hands what LibTorch keeps for later back to the driver, pinned memory too. It never fails.
  virtual void free_caches() = 0;

  /// The memory may be let go of while queued work still uses it.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  virtual void clear(void* device, std::size_t bytes) = 0;
  /// The host's memory is free again on return from either.
  virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
  virtual std::shared_ptr<Upload> start_upload(const Frame& frame) = 0;
  /// Waits for the queued work.
  virtual void download(void* host, const void* device, std::size_t bytes) = 0;

  /// Calls the kernel once for each number below `threads`, in any order.
  virtual void launch(const gpu::Kernel& kernel, std::int64_t threads) = 0;
  /// Replaces each value by the sum of those before it.
  virtual void scan(std::int64_t* values, std::int64_t count) = 0;
  /// Sorts by the keys' lowest `bits` bits, and keeps the order of equal keys.
  virtual void sort(const std::uint64_t* keys, const int* values, std::uint64_t* sorted_keys, int* sorted_values,
                    std::int64_t count, int bits) = 0;

  /// What is already there for the photo in hand and the next ones.
  PhotoCache cache;
  /// How it has compared with the CPU. If this is null, it is trusted without that.
  std::shared_ptr<gpu::Trials> trials;
};

}  // namespace velours
