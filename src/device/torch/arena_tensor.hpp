#pragma once

#include <ATen/core/Tensor.h>

namespace velours::model {

/// As `at::empty` on the CPU, for a tensor that lives no longer than a photo's work.
at::Tensor arena_tensor(at::IntArrayRef sizes, at::ScalarType type);

}  // namespace velours::model
