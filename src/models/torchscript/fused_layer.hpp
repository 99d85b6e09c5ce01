// A layer of src/ops/conv, on LibTorch's tensors.
#pragma once

#include "models/interface/calibration.hpp"
#include "models/torchscript/layer.hpp"
#include "ops/conv/int8.hpp"

namespace velours::model {

struct FusedLayer : Layer {
  /// What an Observer knows it by.
  struct Name {
    std::filesystem::path file;
    std::string network;
    int number = 0;
  };

  /// The input is float32, or in the layer's own format.
  [[nodiscard]] at::Tensor run(const at::Tensor& input, const std::optional<at::Tensor>& residual) const override;

  /// One of these two must come before `run`. `pack` takes the answer of `packed_weights`.
  void pack(at::Tensor packed);
  void quantize();

  /// In the layout of the float32 or the bf16 kernels.
  [[nodiscard]] at::Tensor packed_weights() const;

  /// Of a layer that has been packed: in PyTorch's layout and float32, and undefined for a bias of zeros.
  [[nodiscard]] at::Tensor plain_weights() const;
  [[nodiscard]] at::Tensor plain_bias() const;

  Name name;
  bool may_be_short = false;  ///< In int8 or bf16.
  at::Tensor weights;         ///< In PyTorch's layout at first, and undefined in int8.
  at::Tensor bias;            ///< May be undefined at first.
  std::optional<conv::Int8Convolution> int8;
  conv::Format input_format;
  conv::Format output_format;
  conv::Format residual_format;
};

/// The root of the sum of the squares.
double norm_of(const at::Tensor& weights);

}  // namespace velours::model
