#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <ATen/ops/silu.h>

#include "models/interface/tensors.hpp"

namespace velours::model {

/// A convolution or a linear layer, with the sum and the activation that follow it, on any device.
struct Layer : torch::CustomClassHolder {
  /// Convolutions give their channels last.
  [[nodiscard]] virtual at::Tensor run(const at::Tensor& input, const std::optional<at::Tensor>& residual) const = 0;

  [[nodiscard]] at::Tensor channels_last(const at::Tensor& tensor) const {
    return is_linear || tensor.dim() != 4 ? tensor : to_channels_last(tensor);
  }

  [[nodiscard]] at::Tensor channels_first(const at::Tensor& tensor) const {
    return is_linear || tensor.dim() != 4 ? tensor : as_channels_first(tensor);
  }

  /// What follows the bias, for a residual that the kernels cannot take, such as one that broadcasts.
  [[nodiscard]] at::Tensor finish_by_libtorch(at::Tensor value, const std::optional<at::Tensor>& residual) const {
    const auto add = [&] {
      if (residual) value = adds_in_place ? value.add_(*residual) : value.add(*residual);
    };
    if (!shape.adds_last) add();
    if (shape.activation == conv::Activation::relu) value.relu_();
    if (shape.activation == conv::Activation::silu) at::silu_(value);
    if (shape.adds_last) add();
    return value;
  }

  conv::Layer shape;
  bool is_linear = false;
  bool is_depthwise = false;
  bool adds_in_place = false;
};

}  // namespace velours::model
