#pragma once

#include "engine/gpu.hpp"

namespace velours::model {

/// Unless the GPU's trials know the outcome, runs the kernels on small inputs and compares them with the CPU's code for
/// the same work. Throws WrongGpuResults if they differ.
void expect_sound_kernels(Gpu& gpu);

}  // namespace velours::model
