#pragma once

#include "engine/gpu.hpp"

namespace velours::test {

/// A GPU made of the CPU. It runs each kernel's threads in a shuffled order, and is strict where a real one would
/// be or would go wrong: new memory holds rubbish, and a read past its end or by the host is a segmentation fault.
/// LibTorch's tensors stay in ordinary memory.
std::shared_ptr<Gpu> emulated_gpu();

}  // namespace velours::test
