#include "gpu/emulated_gpu.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>
#include <numeric>
#include <random>

#include "device/gpu/kernels/kernel.hpp"
#include "velours/error.hpp"

namespace velours::test {
namespace {

/// Pages that can be touched only inside `open`, each block with a closed page right after its last byte.
class GuardedMemory : public std::enable_shared_from_this<GuardedMemory> {
 public:
  std::shared_ptr<void> allocate(std::size_t bytes) {
    const std::size_t page = sysconf(_SC_PAGESIZE);
    const std::size_t usable = (bytes + page - 1) / page * page;
    void* start = mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw OutOfGpuMemory();
    std::memset(start, 0xFF, usable);  // NaN as floats, and -1 as integers
    mprotect(start, usable + page, PROT_NONE);
    const std::scoped_lock lock(mutex_);
    blocks_[start] = usable;
    return {static_cast<char*>(start) + usable - bytes, [self = shared_from_this(), start, all = usable + page](void*) {
              const std::scoped_lock freeing(self->mutex_);
              self->blocks_.erase(start);
              munmap(start, all);
            }};
  }

  std::int64_t bytes() {
    const std::scoped_lock lock(mutex_);
    std::size_t sum = 0;
    for (const auto& [start, bytes] : blocks_) sum += bytes;
    return static_cast<std::int64_t>(sum);
  }

  void open(const std::function<void()>& work) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [start, bytes] : blocks_) mprotect(start, bytes, PROT_READ | PROT_WRITE);
    work();
    for (const auto& [start, bytes] : blocks_) mprotect(start, bytes, PROT_NONE);
  }

 private:
  std::mutex mutex_;
  std::map<void*, std::size_t> blocks_;
};

class EmulatedGpu : public Gpu {
 public:
  [[nodiscard]] Identity identity() const override { return {"an emulated GPU", "emulated"}; }
  [[nodiscard]] int index() const override { return 0; }
  [[nodiscard]] std::string torch_device() const override { return "cpu"; }
  void on_stream(const std::function<void()>& work) override { work(); }

  Memory memory() override {
    constexpr std::int64_t capacity = 8'000'000'000;
    const std::int64_t held = memory_->bytes();
    return {held, held, capacity - held};
  }
  void free_caches() override {}

  std::shared_ptr<void> allocate(std::size_t bytes) override { return memory_->allocate(bytes); }

  void clear(void* device, std::size_t bytes) override {
    memory_->open([&] { std::memset(device, 0, bytes); });
  }

  void upload(void* device, const void* host, std::size_t bytes) override {
    const std::string staged(static_cast<const char*>(host), bytes);
    memory_->open([&] { std::memcpy(device, staged.data(), bytes); });
  }

  /// The frame is read at once, and lands only when it is awaited.
  std::shared_ptr<Upload> start_upload(const Frame& frame) override {
    struct Late : Upload {
      const std::uint8_t* arrival() override {
        if (!staged.empty()) gpu->upload(memory.get(), staged.data(), staged.size());
        staged = {};
        return static_cast<const std::uint8_t*>(memory.get());
      }
      Gpu* gpu = nullptr;
      std::vector<std::uint8_t> staged;
      std::shared_ptr<void> memory;
    };
    const auto late = std::make_shared<Late>();
    for (int y = 0; y < frame.size.height; ++y) {
      const std::uint8_t* row = frame.pixels + y * frame.stride;
      late->staged.insert(late->staged.end(), row, row + row_bytes(frame));
    }
    late->gpu = this;
    late->memory = allocate(late->staged.size());
    return late;
  }

  void download(void* host, const void* device, std::size_t bytes) override {
    std::string staged(bytes, '\0');
    memory_->open([&] { std::memcpy(staged.data(), device, bytes); });
    std::memcpy(host, staged.data(), bytes);
  }

  /// Blocks come in a random order, and so do the threads in a block.
  void launch(const gpu::Kernel& kernel, std::int64_t threads) override {
    if (threads <= 0) throw GpuError("CUDA would refuse a launch without threads");
    constexpr std::int64_t block_threads = 256;
    const std::vector<int> blocks = shuffled((threads + block_threads - 1) / block_threads);
    const std::vector<int> in_block = shuffled(block_threads);
    const auto run = [&](const auto& body) {
      for (const int block : blocks) {
        for (const int place : in_block) {
          if (const std::int64_t thread = block * block_threads + place; thread < threads) body(thread);
        }
      }
    };
    memory_->open([&] { std::visit(run, kernel.body); });
  }

  void scan(std::int64_t* values, std::int64_t count) override {
    memory_->open([&] { std::exclusive_scan(values, values + count, values, std::int64_t{0}); });
  }

  void sort(const std::uint64_t* keys, const int* values, std::uint64_t* sorted_keys, int* sorted_values,
            std::int64_t count, int bits) override {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    memory_->open([&] {
      std::ranges::stable_sort(order, {}, [&](int i) { return keys[i] << (64 - bits); });
      for (std::int64_t i = 0; i < count; ++i) {
        sorted_keys[i] = keys[order[i]];
        sorted_values[i] = values[order[i]];
      }
    });
  }

 private:
  std::vector<int> shuffled(std::int64_t count) {
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::ranges::shuffle(numbers, random_);
    return numbers;
  }

  std::shared_ptr<GuardedMemory> memory_ = std::make_shared<GuardedMemory>();
  std::mt19937 random_{0};
};

}  // namespace

std::shared_ptr<Gpu> emulated_gpu() { return std::make_shared<EmulatedGpu>(); }

}  // namespace velours::test
