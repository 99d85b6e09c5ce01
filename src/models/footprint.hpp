#pragma once

#include <cstdint>
#include <functional>

namespace velours::model {

/// The most bytes that the tensors which `work` makes on this thread hold at one time.
std::int64_t peak_tensor_bytes(const std::function<void()>& work);

/// What a step should expect for tensors of so many bytes: there are also the libraries' scratch buffers, compiled
/// kernels, and gaps in the heap.
inline std::int64_t with_overhead(std::int64_t tensor_bytes) { return tensor_bytes + tensor_bytes / 4 + 20'000'000; }

/// What that leaves out on a host with many cores: the scratch buffers of its further threads.
std::int64_t bytes_for_many_threads();

}  // namespace velours::model
