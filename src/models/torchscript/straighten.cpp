#include <torch/csrc/jit/passes/constant_propagation.h>
#include <torch/csrc/jit/passes/dead_code_elimination.h>
#include <torch/csrc/jit/passes/frozen_conv_folding.h>
#include <torch/csrc/jit/passes/loop_unrolling.h>
#include <torch/csrc/jit/passes/peephole_list_idioms.h>

#include <set>

#include "models/torchscript/graph.hpp"

namespace velours::model {
namespace {

namespace jit = torch::jit;

constexpr std::array<std::string_view, 8> in_place_reshapes{"squeeze_",  "unsqueeze_", "transpose_", "swapaxes_",
                                                            "swapdims_", "resize_",    "resize_as_", "as_strided_"};

/// A dictionary that is filled under constant keys, and then only listed.
bool dissolve_dictionary(jit::Node& dictionary) {
  jit::use_list uses = dictionary.output()->uses();
  std::ranges::sort(uses, [](const jit::Use& a, const jit::Use& b) { return a.user->isBefore(b.user); });
  std::vector<jit::Value*> keys;
  std::vector<jit::Value*> values;
  std::set<std::string> names;
  std::vector<jit::Node*> listings;
  for (const auto& [user, offset] : uses) {
    if (offset != 0 || user->owningBlock() != dictionary.owningBlock()) return false;
    if (user->kind() == c10::aten::keys || user->kind() == c10::aten::values) {
      listings.push_back(user);
      continue;
    }
    if (user->kind() != c10::aten::_set_item || !listings.empty()) return false;
    const c10::IValue key = constant(user->input(1));
    if (!key.isString() || !names.insert(key.toStringRef()).second) return false;
    keys.push_back(user->input(1));
    values.push_back(user->input(2));
  }

  for (jit::Node* listing : listings) {
    const c10::TypePtr element = listing->output()->type()->containedType(0);
    jit::Node* list = dictionary.owningGraph()->createList(element, listing->kind() == c10::aten::keys ? keys : values);
    listing->output()->replaceAllUsesWith(list->insertBefore(listing)->output());
  }
  for (const jit::Use& use : uses) use.user->destroy();
  return !listings.empty();
}

bool dissolve_dictionaries(jit::Graph& graph) {
  std::vector<jit::Node*> dictionaries;
  for (jit::Node* node : graph.nodes()) {
    if (node->kind() == c10::aten::dict && node->inputs().empty()) dictionaries.push_back(node);
  }
  return std::ranges::count_if(dictionaries, [](jit::Node* one) { return dissolve_dictionary(*one); }) > 0;
}

/// A copy of a new list that nothing else reads.
bool is_needless_copy(const jit::Node& node) {
  return node.kind() == c10::aten::list && node.input()->node()->kind() == c10::prim::ListConstruct &&
         node.input()->uses().size() == 1 && node.input()->node()->owningBlock() == node.owningBlock();
}

bool is_pointwise(const jit::Node& node) {
  if (node.kind() != c10::aten::conv2d || !has_plain_weights(node, 4)) return false;
  return constant(node.input(1)).toTensor().sizes().slice(2) == at::IntArrayRef{1, 1} &&
         is_all(constant(node.input(3)), 1) && is_all(constant(node.input(4)), 0);
}

/// Answers what the graph asks about its feature maps' dimensions. A convolution is always given a batch.
void settle_dimensions(jit::Graph& graph) {
  static const std::set<c10::Symbol> keep_four{c10::aten::conv2d, c10::aten::batch_norm, c10::aten::relu,
                                               c10::aten::relu_,  c10::aten::max_pool2d, c10::aten::avg_pool2d,
                                               c10::aten::silu,   c10::aten::silu_,      c10::aten::upsample_nearest2d};
  bool reshapes_in_place = false;
  for_each_node(*graph.block(), [&](const jit::Node& node) {
    const std::string_view name = node.kind().toUnqualString();
    reshapes_in_place |= std::ranges::count(in_place_reshapes, name) > 0;
  });
  if (reshapes_in_place) return;

  std::set<const jit::Value*> maps;
  for_each_node(*graph.block(), [&](jit::Node& node) {
    if (node.inputs().empty()) return;
    const bool reads_map = maps.contains(node.input(0));
    const bool is_sum = node.kind() == c10::aten::add || node.kind() == c10::aten::add_;
    const bool is_first = node.kind() == c10::aten::conv2d && node.input(0)->node() == graph.param_node();
    if (is_first || (reads_map && (is_sum ? maps.contains(node.input(1)) : keep_four.contains(node.kind()))))
      maps.insert(node.output());

    const jit::WithInsertPoint here(&node);
    if (node.kind() == c10::aten::dim && reads_map) node.output()->replaceAllUsesWith(graph.insertConstant(4));
    const jit::Node& size = *node.input(0)->node();
    const bool takes_sides = node.kind() == c10::aten::slice && size.kind() == c10::aten::size &&
                             size.output()->uses().size() == 1 && maps.contains(size.input(0)) &&
                             is_all(constant(node.input(1)), -2) && node.input(2)->mustBeNone() &&
                             is_all(constant(node.input(3)), 1);
    if (!takes_sides) return;
    // Asking a layer's input leaves its output one reader, which can then be fused with it.
    jit::Value* map = is_pointwise(*size.input(0)->node()) ? size.input(0)->node()->input(0) : size.input(0);
    const std::array sides{graph.insert(c10::aten::size, {map, 2}), graph.insert(c10::aten::size, {map, 3})};
    node.output()->replaceAllUsesWith(graph.insertNode(graph.createList(c10::IntType::get(), sides))->output());
  });
}

int count_branches(jit::Graph& graph) {
  int count = 0;
  for_each_node(*graph.block(), [&](const jit::Node& node) { count += node.blocks().empty() ? 0 : 1; });
  return count;
}

}  // namespace

void straighten(std::shared_ptr<jit::Graph> graph) {
  if (count_branches(*graph) == 0) return;
  const auto simplify = [&] {
    jit::PeepholeOptimizeListIdioms(graph);
    jit::ConstantPropagation(graph);
    jit::EliminateDeadCode(graph);
  };
  while (dissolve_dictionaries(*graph)) {
    for_each_node(*graph->block(), [](jit::Node& node) {
      if (is_needless_copy(node)) node.output()->replaceAllUsesWith(node.input());
    });
    jit::EliminateDeadCode(graph);
    simplify();
    jit::UnrollConstantLoops(graph);
    simplify();
    simplify();
  }
  // Each level of a pyramid tells the dimensions of the next.
  for (int before = INT_MAX; count_branches(*graph) < before;) {
    before = count_branches(*graph);
    settle_dimensions(*graph);
    simplify();
  }
  jit::FoldFrozenConvBatchnorm(graph);
}

}  // namespace velours::model
