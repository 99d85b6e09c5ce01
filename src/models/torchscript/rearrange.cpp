#include "models/torchscript/graph.hpp"
#include "models/torchscript/moves.hpp"

namespace velours::model {
namespace {

namespace jit = torch::jit;
using Numbers = std::vector<std::int64_t>;

/// One whose kernel never overlaps itself. A trace has the second form.
bool is_plain_transposed(const jit::Node& node) {
  const bool is_traced = node.kind() == c10::aten::_convolution && constant(node.input(6)) == c10::IValue(true);
  if (node.kind() != c10::aten::conv_transpose2d && !is_traced) return false;
  const auto argument = [&](int scripted, int traced) { return constant(node.input(is_traced ? traced : scripted)); };
  const c10::IValue weights = argument(1, 1);
  return weights.isTensor() && weights.toTensor().dim() == 4 && weights.toTensor().numel() > 0 &&
         (node.input(2)->mustBeNone() || argument(2, 2).isTensor()) && is_sides(argument(3, 3), 1) &&
         size_of(argument(3, 3).toIntVector()) == size_of(weights.toTensor().sizes().slice(2)) &&
         is_all(argument(4, 4), 0) && is_all(argument(5, 7), 0) && is_all(argument(6, 8), 1) &&
         is_all(argument(7, 5), 1);
}

/// Gives one of a node's inputs a new constant, and lets go of the old one.
void replace_constant(jit::Node& node, int index, const at::Tensor& tensor) {
  const jit::WithInsertPoint here(&node);
  jit::Value* old = node.replaceInput(index, node.owningGraph()->insertConstant(tensor));
  if (!old->hasUses()) old->node()->destroy();
}

void make_pointwise(jit::Node& node) {
  jit::Graph& graph = *node.owningGraph();
  const at::Tensor weights = constant(node.input(1)).toTensor();
  const Size block = size_of(weights.sizes().slice(2));
  replace_constant(node, 1, weights.permute({2, 3, 1, 0}).reshape({-1, weights.size(0), 1, 1}));
  if (!node.input(2)->mustBeNone()) replace_constant(node, 2, constant(node.input(2)).toTensor().repeat(block.area()));

  const jit::WithInsertPoint here(&node);
  jit::Value* value = graph.insert(
      c10::aten::conv2d, {node.input(0), node.input(1), node.input(2), Numbers{1, 1}, Numbers{0, 0}, Numbers{1, 1}, 1});
  jit::Node* reader = node.output()->uses().size() == 1 ? node.output()->uses().front().user : nullptr;
  const bool activates = activation_of(reader) != conv::Activation::none && reader->owningBlock() == node.owningBlock();
  if (activates) value = graph.insert(reader->kind(), {value});
  value = graph.insert(moves().depth_to_space, {value, block.height, block.width});
  (activates ? *reader : node).output()->replaceAllUsesWith(value);
  if (activates) reader->destroy();
  node.destroy();
}

jit::Node* lone_reader(const jit::Value* value, c10::Symbol kind) {
  const auto& uses = value->uses();
  return uses.size() == 1 && uses.front().offset == 0 && uses.front().user->kind() == kind ? uses.front().user
                                                                                           : nullptr;
}

}  // namespace

void make_transposed_pointwise(jit::Graph& graph) {
  std::vector<jit::Node*> layers;
  for_each_node(*graph.block(), [&](jit::Node& node) {
    if (is_plain_transposed(node)) layers.push_back(&node);
  });
  for (jit::Node* layer : layers) make_pointwise(*layer);
}

void flatten_channels_last(jit::Graph& graph, Size input) {
  jit::Node* flatten = lone_reader(graph.inputs().back(), c10::aten::flatten);
  if (flatten == nullptr || !is_all(constant(flatten->input(1)), 1) || !is_all(constant(flatten->input(2)), -1)) return;
  jit::Node* linear = lone_reader(flatten->output(), c10::aten::linear);
  if (linear == nullptr || !has_plain_weights(*linear, 2)) return;
  const at::Tensor weights = constant(linear->input(1)).toTensor();
  if (weights.size(1) % input.area() != 0) return;
  replace_constant(*linear, 1, weights.unflatten(1, {-1, input.area()}).transpose(1, 2).flatten(1));
  const jit::WithInsertPoint here(flatten);
  flatten->replaceInput(0, graph.insert(c10::aten::permute, {flatten->input(0), Numbers{0, 2, 3, 1}}));
}

}  // namespace velours::model
