// The ways into the kernels. Each picks those of one instruction set.
#pragma once

#include "ops/conv/convolution.hpp"
#include "ops/conv/int8.hpp"
#include "ops/conv/task.hpp"

namespace velours::conv {

/// Integer tiles give a sum exactly if it is below this, with either sign.
constexpr int tile_sum_limit = 1 << 25;

void run_kernel(const Convolution& convolution, const float* input, const Task& task);
void run_kernel(const Convolution& convolution, const Bf16* input, const Task& task);
void run_kernel(const Int8Convolution& convolution, const std::uint8_t* input, const Task& task);
void run_kernel(std::span<const float> values, Format format, void* output);

}  // namespace velours::conv
