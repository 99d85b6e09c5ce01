#include <ATen/record_function.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <map>
#include <set>

#include "device/torch/torch_call.hpp"
#include "models/interface/tensors.hpp"
#include "models/torchscript/gpu_layer.hpp"
#include "models/torchscript/graph.hpp"
#include "models/torchscript/moves.hpp"
#include "ops/conv/convolution.hpp"

namespace velours::model {
namespace {

namespace jit = torch::jit;

c10::IValue groups_of(const jit::Node& convolution) {
  return constant(convolution.input(convolution.kind() == c10::aten::_convolution ? 8 : 6));
}

bool is_depthwise(const jit::Node& convolution) {
  const at::Tensor weights = constant(convolution.input(1)).toTensor();
  return weights.size(1) == 1 && weights.size(0) % conv::depthwise_step == 0 &&
         is_all(groups_of(convolution), weights.size(0));
}

/// A trace has the second form.
bool is_plain_convolution(const jit::Node& node) {
  const bool is_traced = node.kind() == c10::aten::_convolution;
  if (node.kind() != c10::aten::conv2d && !is_traced) return false;
  if (is_traced && (!constant(node.input(6)).isBool() || constant(node.input(6)).toBool())) return false;
  return has_plain_weights(node, 4) && is_sides(constant(node.input(3)), 1) && is_sides(constant(node.input(4)), 0) &&
         is_all(constant(node.input(5)), 1) && (is_all(groups_of(node), 1) || is_depthwise(node));
}

/// The one node that reads this one, if it comes so soon that nothing in between could change a tensor.
jit::Node* only_reader(jit::Node& node) {
  const auto& uses = node.output()->uses();
  if (uses.size() != 1 || uses.front().user->owningBlock() != node.owningBlock()) return nullptr;
  for (const jit::Node* between = node.next(); between != uses.front().user; between = between->next()) {
    const c10::FunctionSchema* schema = between->maybeSchema();
    const bool is_pure = between->kind() == c10::prim::Constant || between->kind() == c10::prim::ListConstruct ||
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

/// The operator of the nodes that hold a Layer. Such a node cannot be saved, so no model's file can hold one.
class FusedOperator {
 public:
  static constexpr const char* name = "velours::fused_layer";

  /// The first call registers it.
  static c10::Symbol symbol() {
    static const FusedOperator registered;
    return c10::Symbol::fromQualString(name);
  }

  FusedOperator(const FusedOperator&) = delete;
  FusedOperator& operator=(const FusedOperator&) = delete;

 private:
  /// Without the dots, the interpreter would give every node the operation that it made for the first.
  FusedOperator() : schema_(jit::parseSchema(std::string(name) + "(Tensor input, Tensor? residual, ...) -> Tensor")) {
    jit::registerOperator({c10::toString(schema_), &operation_of, c10::AliasAnalysisKind::FROM_SCHEMA});
  }
  ~FusedOperator() { jit::deregisterOperator(schema_); }

  static jit::Operation operation_of(const jit::Node* node) {
    return [capsule = node->ival(c10::attr::value).toCapsule()](jit::Stack& stack) {
      RECORD_USER_SCOPE(name);
      const auto residual = jit::pop(stack).toOptional<at::Tensor>();
      const at::Tensor input = jit::pop(stack).toTensor();
      try {
        jit::push(stack, dynamic_cast<const Layer&>(*capsule).run(input, residual));
      } catch (const Error&) {
        keep_own_error();
        throw;
      }
    };
  }

  c10::FunctionSchema schema_;
};

c10::intrusive_ptr<FusedLayer> layer_alone(const jit::Node& node) {
  auto fused = c10::make_intrusive<FusedLayer>();
  fused->weights = constant(node.input(1)).toTensor();
  if (const c10::IValue bias = constant(node.input(2)); bias.isTensor()) fused->bias = bias.toTensor();
  fused->is_linear = node.kind() == c10::aten::linear;
  fused->is_depthwise = !fused->is_linear && is_depthwise(node);
  conv::Layer& shape = fused->shape;
  shape = {extent(fused->weights, fused->is_depthwise ? 0 : 1), extent(fused->weights, 0)};
  if (fused->is_linear) return fused;
  shape.kernel = {extent(fused->weights, 3), extent(fused->weights, 2)};
  shape.stride = size_of(constant(node.input(3)).toIntVector());
  shape.padding = size_of(constant(node.input(4)).toIntVector());
  return fused;
}

void fuse(jit::Node& node, FusedLayer::Name name) {
  const c10::intrusive_ptr<FusedLayer> fused = layer_alone(node);
  fused->name = std::move(name);
  std::vector chain{&node};
  jit::Value* residual = nullptr;
  const auto take_sum = [&] {
    jit::Node* reader = only_reader(*chain.back());
    residual = residual_in(reader, chain.back()->output());
    if (residual == nullptr) return false;
    fused->adds_in_place = reader->kind() == c10::aten::add_;
    chain.push_back(reader);
    return true;
  };
  const bool adds_first = take_sum();
  fused->shape.activation = activation_of(only_reader(*chain.back()));
  if (fused->shape.activation != conv::Activation::none) {
    chain.push_back(only_reader(*chain.back()));
    fused->shape.adds_last = !adds_first && take_sum();
  }

  jit::Graph& graph = *node.owningGraph();
  const jit::WithInsertPoint here(chain.back());
  if (residual == nullptr) residual = graph.insertConstant(c10::IValue());
  jit::Node* replacement = graph.insertNode(graph.create(FusedOperator::symbol(), {node.input(0), residual}));
  replacement->ival_(c10::attr::value, c10::IValue::make_capsule(fused));
  chain.back()->output()->replaceAllUsesWith(replacement->output());
  jit::Value* weights = node.input(1);
  for (; !chain.empty(); chain.pop_back()) chain.back()->destroy();
  if (!weights->hasUses()) weights->node()->destroy();
}

/// Whether a kernel wider than one pixel comes to read what is made from the value.
bool leads_to_kernel(const jit::Value* start) {
  std::set seen{start};
  for (std::vector pending{start}; !pending.empty();) {
    const jit::Value* value = pending.back();
    pending.pop_back();
    for (const jit::Use& use : value->uses()) {
      if (const FusedLayer* layer = fused_layer_of(*use.user); layer != nullptr && !layer->shape.is_matrix())
        return true;
      const jit::Node* maker = use.user->kind() == c10::prim::Return ? use.user->owningBlock()->owningNode() : use.user;
      if (maker == nullptr) continue;
      for (const jit::Value* made : maker->outputs()) {
        if (seen.insert(made).second) pending.push_back(made);
      }
    }
  }
  return false;
}

/// A bare product at a network's end gives scores or boxes, and one in a transformer attention. Those stay float32.
bool may_be_short(const jit::Node& node, const FusedLayer& layer, const NetworkOptions& options) {
  if (layer.is_depthwise || layer.shape.depth() > conv::max_int8_depth) return false;
  if (options.only_proposes || !layer.shape.is_matrix() || layer.shape.activation != conv::Activation::none)
    return true;
  const auto is_layer = [](const jit::Use& use) { return fused_layer_of(*use.user) != nullptr; };
  return std::ranges::any_of(node.output()->uses(), is_layer) || leads_to_kernel(node.output());
}

/// Layers may share their weights.
void pack_layers(jit::Graph& graph) {
  std::map<std::tuple<const c10::TensorImpl*, conv::Format::Type, bool>, at::Tensor> packed;
  for_each_layer(graph, [&](const jit::Node& /*node*/, FusedLayer& layer) {
    if (layer.int8) return;
    at::Tensor& known =
        packed[{layer.weights.unsafeGetTensorImpl(), layer.input_format.type, conv::has_bf16_weights(layer.shape)}];
    if (!known.defined()) known = layer.packed_weights();
    layer.pack(known);
  });
}

}  // namespace

FusedLayer* fused_layer_of(const jit::Node& node) {
  if (node.kind() != FusedOperator::symbol()) return nullptr;
  return dynamic_cast<FusedLayer*>(node.ival(c10::attr::value).toCapsule().get());
}

void fuse_layers(jit::Graph& graph, const FusedLayer::Name& name, const NetworkOptions& options) {
  const auto calibration = options.calibration.find(name.network);
  const bool is_int8 = calibration != options.calibration.end();
  if (conv::instruction_sets().empty()) {
    if (!is_int8) return;
    throw Error("int8 needs an x86-64 processor with AVX2; set precision to fp32");
  }
  std::vector<jit::Node*> layers;
  for_each_node(*graph.block(), [&](jit::Node& node) {
    if ((node.kind() == c10::aten::linear && has_plain_weights(node, 2)) || is_plain_convolution(node))
      layers.push_back(&node);
  });
  for (int number = 0; jit::Node* layer : layers) {
    if (options.channels_last || layer->kind() == c10::aten::linear) fuse(*layer, {name.file, name.network, number});
    ++number;
  }
  for_each_layer(graph, [&](const jit::Node& node, FusedLayer& layer) {
    layer.may_be_short = may_be_short(node, layer, options);
  });
  if (is_int8) use_int8(graph, calibration->second);
  if (options.precision == Precision::bf16 && conv::has_bf16()) use_bf16(graph);
  pack_layers(graph);
  for_each_node(*graph.block(), [&](jit::Node& node) {
    const bool joins = node.kind() == c10::aten::cat && node.inputs().size() == 2 && constant(node.input(1)).isInt();
    if (joins && options.channels_last) replace_operator(node, moves().concatenate, 2);
  });
}

void move_layers(jit::Graph& graph, Gpu& gpu, at::ScalarType type) {
  std::map<const c10::TensorImpl*, at::Tensor> moved;
  for_each_layer(graph, [&](jit::Node& node, const FusedLayer& layer) {
    if (!layer.weights.defined()) throw Error("int8 runs on the CPU alone");
    at::Tensor& weights = moved[layer.weights.unsafeGetTensorImpl()];
    if (!weights.defined()) weights = layer.plain_weights().to(floats_on(gpu).dtype(type));
    node.ival_(c10::attr::value, c10::IValue::make_capsule(c10::make_intrusive<GpuLayer>(layer, gpu, weights)));
  });
}

}  // namespace velours::model
