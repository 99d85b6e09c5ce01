// src/ops/conv as an operator of LibTorch.
#pragma once

#include <ATen/core/Tensor.h>

namespace velours::model {

/// Its arguments are the input, packed weights, padded bias, residual or None, outputs, stride, padding, relu and
/// adds_in_place. A linear layer has no stride and no padding. The first call registers it.
const char* fused_layer_name();

/// From PyTorch's layout for a convolution or a linear layer, and back.
at::Tensor pack_weights(const at::Tensor& weights);
at::Tensor unpack_weights(const at::Tensor& packed, std::int64_t outputs);

/// `bias` may be undefined.
at::Tensor pad_bias(const at::Tensor& bias, std::int64_t outputs);

}  // namespace velours::model
