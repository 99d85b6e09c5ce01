#include "models/footprint.hpp"

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include <map>

#include "models/interface/scratch.hpp"
#include "ops/conv/convolution.hpp"

namespace velours::model {
namespace {

/// Watches the tensors that go into and out of each operator. A storage that it first sees going in was there before.
class Meter {
 public:
  void see(const auto& values, bool made) {
    for (const c10::IValue& value : values) {
      if (!value.isTensor() || !value.toTensor().has_storage()) continue;
      const c10::Storage& storage = value.toTensor().storage();
      seen_.try_emplace(storage.unsafeGetStorageImpl(), storage.getWeakStorageImpl(), made ? storage.nbytes() : 0);
    }
    std::erase_if(seen_, [](const auto& entry) { return entry.second.first.expired(); });
    std::size_t live = 0;
    for (const auto& entry : seen_) live += entry.second.second;
    peak = std::max(peak, live);
  }

  std::size_t peak = 0;

 private:
  // A weak pointer keeps its address from being used again.
  std::map<const void*, std::pair<c10::weak_intrusive_ptr<c10::StorageImpl>, std::size_t>> seen_;
};

thread_local Meter* meter = nullptr;

std::unique_ptr<at::ObserverContext> before(const at::RecordFunction& call) {
  meter->see(call.inputs(), false);
  return nullptr;
}

void after(const at::RecordFunction& call, at::ObserverContext* /*context*/) { meter->see(call.outputs(), true); }

}  // namespace

std::int64_t peak_tensor_bytes(const std::function<void()>& work) {
  Meter own;
  meter = &own;
  Scratch::of_thread() = {};
  const at::CallbackHandle handle = at::addThreadLocalCallback(at::RecordFunctionCallback(before, after)
                                                                   .needsInputs(true)
                                                                   .needsOutputs(true)
                                                                   .scopes({at::RecordScope::FUNCTION}));
  const auto stop = c10::make_scope_exit([&] {
    at::removeCallback(handle);
    meter = nullptr;
  });
  work();
  return static_cast<std::int64_t>(own.peak) + Scratch::of_thread().peak;
}

std::int64_t bytes_for_many_threads() {
  constexpr int within_overhead = 2;
  return std::max(at::get_num_threads() - within_overhead, 0) * conv::scratch_bytes;
}

}  // namespace velours::model
