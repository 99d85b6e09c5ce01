#include "device/torch/arena_tensor.hpp"

#include <ATen/EmptyTensor.h>
#include <ATen/record_function.h>
#include <c10/core/CPUAllocator.h>

#include "base/arena.hpp"

namespace velours::model {
namespace {

struct ArenaAllocator : c10::Allocator {
  c10::DataPtr allocate(std::size_t bytes) override {
    void* block = Arena::shared().allocate(bytes);
    if (block == nullptr) return c10::GetCPUAllocator()->allocate(bytes);
    return {block, block, [](void* freed) { Arena::shared().free(freed); }, c10::kCPU};
  }

  void copy_data(void* to, const void* from, std::size_t count) const override { default_copy_data(to, from, count); }
};

}  // namespace

at::Tensor arena_tensor(at::IntArrayRef sizes, at::ScalarType type) {
  static ArenaAllocator allocator;
  // As an operator, so that a model's footprint counts it.
  RECORD_FUNCTION("velours::arena_tensor", std::vector<c10::IValue>());
  const std::array made{at::Tensor(
      at::detail::empty_generic(sizes, &allocator, c10::DispatchKeySet(c10::DispatchKey::CPU), type, std::nullopt))};
  RECORD_OUTPUTS(made);
  return made.front();
}

}  // namespace velours::model
