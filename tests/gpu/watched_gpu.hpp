#pragma once

#include <optional>

#include "device/gpu/kernels/kernel.hpp"

namespace velours::test {

/// Passes every call on to another GPU, and notes it.
class WatchedGpu : public Gpu {
 public:
  struct Traffic {
    int photos_up = 0;
    std::vector<std::size_t> up;  ///< The bytes of each other transfer.
    std::vector<std::size_t> down;
  };

  explicit WatchedGpu(std::shared_ptr<Gpu> watched) : inner(std::move(watched)) {}

  [[nodiscard]] bool is_real() const { return torch_device() != "cpu"; }

  [[nodiscard]] Identity identity() const override { return inner->identity(); }
  [[nodiscard]] int index() const override { return inner->index(); }
  [[nodiscard]] std::string torch_device() const override { return inner->torch_device(); }
  void on_stream(const std::function<void()>& work) override { next().on_stream(work); }
  Memory memory() override {
    const Memory real = inner->memory();
    return free_bytes ? Memory{real.allocated, real.allocated, *free_bytes} : real;
  }
  void free_caches() override { inner->free_caches(); }
  std::shared_ptr<void> allocate(std::size_t bytes) override { return next().allocate(bytes); }
  void clear(void* device, std::size_t bytes) override { next().clear(device, bytes); }

  void upload(void* device, const void* host, std::size_t bytes) override {
    traffic.up.push_back(bytes);
    next().upload(device, host, bytes);
  }

  std::shared_ptr<Upload> start_upload(const Frame& frame) override {
    ++traffic.photos_up;
    return next().start_upload(frame);
  }

  void download(void* host, const void* device, std::size_t bytes) override {
    before_download();
    traffic.down.push_back(bytes);
    inner->download(host, device, bytes);
  }

  void launch(const gpu::Kernel& kernel, std::int64_t threads) override {
    gpu::Kernel changed = kernel;
    before_launch(changed);
    next().launch(changed, threads);
  }

  void scan(std::int64_t* values, std::int64_t count) override { next().scan(values, count); }

  void sort(const std::uint64_t* keys, const int* values, std::uint64_t* sorted_keys, int* sorted_values,
            std::int64_t count, int bits) override {
    next().sort(keys, values, sorted_keys, sorted_values, count, bits);
  }

  std::shared_ptr<Gpu> inner;
  Traffic traffic;
  /// In place of the driver's figure.
  std::optional<std::int64_t> free_bytes;
  /// Comes before each call that may need memory, and may throw in its place.
  std::function<void()> before_call = [] {};
  std::function<void(gpu::Kernel&)> before_launch = [](gpu::Kernel&) {};
  std::function<void()> before_download = [] {};

 private:
  Gpu& next() {
    before_call();
    return *inner;
  }
};

}  // namespace velours::test
