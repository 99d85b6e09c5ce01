// Changes to a frozen TorchScript graph, which holds its weights as constants.
#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include <functional>

namespace velours::model {

/// `visit` may replace the node.
inline void for_each_node(torch::jit::Block& block, const std::function<void(torch::jit::Node&)>& visit) {
  for (torch::jit::Node* node : std::vector(block.nodes().begin(), block.nodes().end())) {
    for (torch::jit::Block* inner : node->blocks()) for_each_node(*inner, visit);
    visit(*node);
  }
}

/// Hands float32 linear layers, and with `convolutions` those too, to src/ops/conv, each with the sum and the ReLU that
/// follow it. Convolutions then give their channels last.
void fuse_layers(torch::jit::Graph& graph, bool convolutions);

/// The way back, with the weights on `device`.
void unfuse_layers(torch::jit::Graph& graph, c10::Device device);

}  // namespace velours::model
