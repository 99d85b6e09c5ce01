// A fused layer on a GPU: LibTorch's products, with kernels of our own before and after them.
#pragma once

#include "engine/gpu.hpp"
#include "models/torchscript/fused_layer.hpp"

namespace velours::model {

class GpuLayer : public Layer {
 public:
  /// `weights` are the layer's plain ones, on the GPU and in the type that it is to work in.
  GpuLayer(const FusedLayer& layer, Gpu& gpu, at::Tensor weights);

  [[nodiscard]] at::Tensor run(const at::Tensor& input, const std::optional<at::Tensor>& residual) const override;

 private:
  /// Without the bias.
  [[nodiscard]] at::Tensor sums_of(const at::Tensor& input) const;
  /// Whether the kernels can read the tensor, which has the channels last.
  [[nodiscard]] bool suits_kernels(const at::Tensor& pixels) const;
  [[nodiscard]] bool pays_in_tiles(const at::Tensor& input) const;
  [[nodiscard]] at::Tensor run_in_tiles(const at::Tensor& input, const std::optional<at::Tensor>& residual) const;
  /// Adds the bias and the residual to the sums, and activates them.
  [[nodiscard]] at::Tensor finish(at::Tensor sums, const std::optional<at::Tensor>& residual) const;

  Gpu& gpu_;
  at::Tensor weights_;
  at::Tensor matrix_;  // the weights by input and output, for a layer that is one product
  at::Tensor bias_;    // in float32
};

}  // namespace velours::model
