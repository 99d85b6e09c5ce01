#include <torch/csrc/jit/ir/constants.h>

#include <map>

#include "models/torchscript/fused_layer.hpp"
#include "models/torchscript/graph.hpp"
#include "ops/conv/convolution.hpp"

namespace velours::model {
namespace {

namespace jit = torch::jit;
using Numbers = std::vector<std::int64_t>;

/// None if it is not known before the graph runs.
c10::IValue constant(const jit::Value* value) { return jit::toIValue(value).value_or(c10::IValue()); }

bool is_all(const c10::IValue& value, std::int64_t number) {
  if (value.isInt()) return value.toInt() == number;
  return value.isIntList() && std::ranges::all_of(value.toIntVector(), [&](std::int64_t one) { return one == number; });
}

bool is_sides(const c10::IValue& value, std::int64_t least) {
  if (!value.isIntList()) return false;
  const Numbers sides = value.toIntVector();
  return (sides.size() == 1 || sides.size() == 2) && std::ranges::min(sides) >= least;
}

bool has_plain_weights(const jit::Node& node, int dimensions) {
  const c10::IValue weights = constant(node.input(1));
  if (!weights.isTensor()) return false;
  const at::Tensor& tensor = weights.toTensor();
  const c10::IValue bias = constant(node.input(2));
  return tensor.dim() == dimensions && tensor.numel() > 0 && tensor.dtype() == at::kFloat &&
         tensor.layout() == at::kStrided &&
         (node.input(2)->mustBeNone() ||
          (bias.isTensor() && bias.toTensor().sizes() == at::IntArrayRef{tensor.size(0)}));
}

/// A trace has the second form.
bool is_plain_convolution(const jit::Node& node) {
  const bool is_traced = node.kind() == c10::aten::_convolution;
  if (node.kind() != c10::aten::conv2d && !is_traced) return false;
  if (is_traced && (!constant(node.input(6)).isBool() || constant(node.input(6)).toBool())) return false;
  return has_plain_weights(node, 4) && is_sides(constant(node.input(3)), 1) && is_sides(constant(node.input(4)), 0) &&
         is_all(constant(node.input(5)), 1) && is_all(constant(node.input(is_traced ? 8 : 6)), 1);
}

/// The one node that reads this one, if it comes so soon that nothing in between could change a tensor.
jit::Node* only_reader(jit::Node& node) {
  const auto& uses = node.output()->uses();
  if (uses.size() != 1 || uses.front().user->owningBlock() != node.owningBlock()) return nullptr;
  for (const jit::Node* between = node.next(); between != uses.front().user; between = between->next()) {
    const c10::FunctionSchema* schema = between->maybeSchema();
    const bool is_pure = between->kind() == c10::prim::Constant ||
                         (schema != nullptr && !schema->is_mutable() && !between->hasSideEffects());
    if (!is_pure) return nullptr;
  }
  return uses.front().user;
}

/// What `reader` adds to `value`, or null.
jit::Value* residual_in(jit::Node* reader, const jit::Value* value) {
  if (reader == nullptr || reader->inputs().size() != 3 || !is_all(constant(reader->input(2)), 1)) return nullptr;
  const bool is_first = reader->input(0) == value;
  // An addition in place may be fused only if it is this value that it changes.
  if (reader->kind() != c10::aten::add && (reader->kind() != c10::aten::add_ || !is_first)) return nullptr;
  jit::Value* other = reader->input(is_first ? 1 : 0);
  return other->type()->kind() == c10::TypeKind::TensorType ? other : nullptr;
}

class Fuser {
 public:
  explicit Fuser(jit::Graph& graph) : graph_(graph) {}

  void fuse(jit::Node& layer) {
    std::vector chain{&layer};
    jit::Value* residual = residual_in(only_reader(layer), layer.output());
    if (residual != nullptr) chain.push_back(only_reader(layer));
    jit::Node* reader = only_reader(*chain.back());
    const bool relu = reader != nullptr && (reader->kind() == c10::aten::relu || reader->kind() == c10::aten::relu_);
    if (relu) chain.push_back(reader);

    jit::Value* weights = layer.input(1);
    const std::int64_t outputs = constant(weights).toTensor().size(0);
    const c10::IValue bias = constant(layer.input(2));
    const auto sides = [&](int index) {
      return layer.kind() == c10::aten::linear ? Numbers() : constant(layer.input(index)).toIntVector();
    };
    jit::Value* own_weights = packed(weights);
    const jit::WithInsertPoint here(chain.back());
    jit::Value* fused =
        graph_.insert(c10::Symbol::fromQualString(fused_layer_name()),
                      {layer.input(0), own_weights, pad_bias(bias.isTensor() ? bias.toTensor() : at::Tensor(), outputs),
                       residual != nullptr ? residual : graph_.insertConstant(c10::IValue()), outputs, sides(3),
                       sides(4), relu, residual != nullptr && chain[1]->kind() == c10::aten::add_});
    chain.back()->output()->replaceAllUsesWith(fused);
    for (; !chain.empty(); chain.pop_back()) chain.back()->destroy();
    if (weights->hasUses()) return;
    packed_.erase(weights);
    weights->node()->destroy();
  }

 private:
  /// Layers may share their weights.
  jit::Value* packed(jit::Value* weights) {
    jit::Value*& known = packed_[weights];
    const jit::WithInsertPoint beside(weights->node());
    if (known == nullptr) known = graph_.insertConstant(pack_weights(constant(weights).toTensor()));
    return known;
  }

  jit::Graph& graph_;
  std::map<jit::Value*, jit::Value*> packed_;
};

}  // namespace

void fuse_layers(jit::Graph& graph, bool convolutions) {
  if (conv::panel_width() == 0) return;
  std::vector<jit::Node*> layers;
  for_each_node(*graph.block(), [&](jit::Node& node) {
    const bool is_linear = node.kind() == c10::aten::linear && has_plain_weights(node, 2);
    if (is_linear || (convolutions && is_plain_convolution(node))) layers.push_back(&node);
  });
  Fuser fuser(graph);
  for (jit::Node* layer : layers) fuser.fuse(*layer);
}

void unfuse_layers(jit::Graph& graph, c10::Device device) {
  const auto kind = c10::Symbol::fromQualString(fused_layer_name());
  std::map<jit::Value*, jit::Value*> unpacked;
  for_each_node(*graph.block(), [&](jit::Node& node) {
    if (node.kind() != kind) return;
    const auto in = node.inputs();
    const std::int64_t outputs = constant(in[4]).toInt();
    jit::Value*& weights = unpacked[in[1]];
    if (weights == nullptr) {
      const jit::WithInsertPoint beside(in[1]->node());
      weights = graph.insertConstant(unpack_weights(constant(in[1]).toTensor(), outputs).to(device));
    }
    const jit::WithInsertPoint here(&node);
    const at::Tensor padded = constant(in[2]).toTensor();
    jit::Value* bias = graph.insertConstant(
        padded.any().item<bool>() ? c10::IValue(padded.narrow(0, 0, outputs).clone()) : c10::IValue());
    jit::Value* value = constant(in[5]).toIntVector().empty()
                            ? graph.insert(c10::aten::linear, {in[0], weights, bias})
                            : graph.insert(c10::aten::conv2d, {in[0], weights, bias, in[5], in[6], Numbers{1, 1}, 1});
    if (!in[3]->mustBeNone())
      value = graph.insert(constant(in[8]).toBool() ? c10::aten::add_ : c10::aten::add, {value, in[3]});
    if (constant(in[7]).toBool()) value = graph.insert(c10::aten::relu_, {value});
    node.output()->replaceAllUsesWith(value);
    node.destroy();
  });
  for (const auto& [packed, weights] : unpacked) packed->node()->destroy();
}

}  // namespace velours::model
