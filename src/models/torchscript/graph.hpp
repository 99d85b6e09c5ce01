// Changes to a frozen TorchScript graph, which holds its weights as constants.
#pragma once

#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/ir/ir.h>

#include <functional>

#include "models/interface/network.hpp"
#include "models/interface/tensors.hpp"
#include "models/torchscript/fused_layer.hpp"

namespace velours::model {

/// `visit` may replace the node.
inline void for_each_node(torch::jit::Block& block, const std::function<void(torch::jit::Node&)>& visit) {
  for (torch::jit::Node* node : std::vector(block.nodes().begin(), block.nodes().end())) {
    for (torch::jit::Block* inner : node->blocks()) for_each_node(*inner, visit);
    visit(*node);
  }
}

/// The new operator takes the first so many of the node's inputs.
inline void replace_operator(torch::jit::Node& node, c10::Symbol kind, int inputs) {
  const torch::jit::WithInsertPoint here(&node);
  const std::vector<torch::jit::NamedValue> arguments(node.inputs().begin(), node.inputs().begin() + inputs);
  node.output()->replaceAllUsesWith(node.owningGraph()->insert(kind, arguments));
  node.destroy();
}

/// None if it is not known before the graph runs.
inline c10::IValue constant(const torch::jit::Value* value) {
  return torch::jit::toIValue(value).value_or(c10::IValue());
}

inline bool is_all(const c10::IValue& value, std::int64_t number) {
  if (value.isInt()) return value.toInt() == number;
  return value.isIntList() && std::ranges::all_of(value.toIntVector(), [&](std::int64_t one) { return one == number; });
}

inline bool is_sides(const c10::IValue& value, std::int64_t least) {
  if (!value.isIntList()) return false;
  const std::vector<std::int64_t> sides = value.toIntVector();
  return (sides.size() == 1 || sides.size() == 2) && std::ranges::min(sides) >= least;
}

/// Of a convolution or a linear layer.
inline bool has_plain_weights(const torch::jit::Node& node, int dimensions) {
  const c10::IValue weights = constant(node.input(1));
  if (!weights.isTensor()) return false;
  const at::Tensor& tensor = weights.toTensor();
  const c10::IValue bias = constant(node.input(2));
  return tensor.dim() == dimensions && tensor.numel() > 0 && tensor.dtype() == at::kFloat &&
         tensor.layout() == at::kStrided &&
         (node.input(2)->mustBeNone() ||
          (bias.isTensor() && bias.toTensor().sizes() == at::IntArrayRef{tensor.size(0)}));
}

inline conv::Activation activation_of(const torch::jit::Node* node) {
  if (node == nullptr) return conv::Activation::none;
  if (node->kind() == c10::aten::relu || node->kind() == c10::aten::relu_) return conv::Activation::relu;
  if (node->kind() == c10::aten::silu || node->kind() == c10::aten::silu_) return conv::Activation::silu;
  return conv::Activation::none;
}

// The next three let more of a graph be fused, and leave its results as they are, to rounding.

/// Removes the branches, loops and dictionary that scripting leaves in a torchvision backbone and its pyramid.
void straighten(std::shared_ptr<torch::jit::Graph> graph);

/// Turns transposed convolutions into ones of 1×1 where it can, each with an operator that spreads its output.
void make_transposed_pointwise(torch::jit::Graph& graph);

/// If the input is flattened for a linear layer, this reorders the weights once, in place of every input.
void flatten_channels_last(torch::jit::Graph& graph, Size input);

/// Hands float32 linear layers, and with `channels_last` convolutions too, to src/ops/conv, each with the sum and the
/// activation that follow it. `name` lacks only each layer's number.
void fuse_layers(torch::jit::Graph& graph, const FusedLayer::Name& name, const NetworkOptions& options);

/// Hands those layers on to the GPU, with weights of that type. Throws Error for an int8 layer.
void move_layers(torch::jit::Graph& graph, Gpu& gpu, at::ScalarType type);

/// Null unless `fuse_layers` made the node. Its inputs are the layer's input, and its residual or None.
FusedLayer* fused_layer_of(const torch::jit::Node& node);

inline void for_each_layer(torch::jit::Graph& graph, const std::function<void(torch::jit::Node&, FusedLayer&)>& visit) {
  for_each_node(*graph.block(), [&](torch::jit::Node& node) {
    if (FusedLayer* layer = fused_layer_of(node)) visit(node, *layer);
  });
}

// The parts of `fuse_layers` that give layers a short format, and have tensors pass between them in it.

/// Throws Error if the calibration is another model's.
void use_int8(torch::jit::Graph& graph, const NetworkCalibration& calibration);
void use_bf16(torch::jit::Graph& graph);

}  // namespace velours::model
