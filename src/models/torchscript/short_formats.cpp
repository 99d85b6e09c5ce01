#include <set>

#include "models/torchscript/graph.hpp"
#include "models/torchscript/moves.hpp"

namespace velours::model {
namespace {

namespace jit = torch::jit;

bool is_plain_pooling(const jit::Node& node) {
  return node.kind() == c10::aten::max_pool2d && is_sides(constant(node.input(1)), 1) &&
         is_sides(constant(node.input(2)), 1) && is_sides(constant(node.input(3)), 0) &&
         is_all(constant(node.input(4)), 1) && constant(node.input(5)) == c10::IValue(false);
}

/// It only moves or picks values, so it does the same in any format.
bool only_moves(const jit::Node& node) {
  static const std::set<c10::Symbol> kinds{
      c10::aten::cat,        c10::aten::chunk,         c10::aten::split,        c10::aten::split_with_sizes,
      c10::aten::slice,      c10::aten::flatten,       c10::aten::contiguous,   c10::aten::upsample_nearest2d,
      c10::prim::ListUnpack, c10::prim::ListConstruct, c10::prim::ConstantChunk};
  return kinds.contains(node.kind()) || is_plain_pooling(node) || node.kind() == moves().depth_to_space;
}

bool holds_tensors(const jit::Value* value) {
  return value->type()->isSubtypeOf(*c10::TensorType::get()) || value->type()->isSubtypeOf(*c10::ListType::ofTensors());
}

/// A layer's output, and all that such nodes join it to. They must have one format.
std::set<const jit::Value*> joined_to(const jit::Value* output) {
  std::set<const jit::Value*> values{output};
  std::vector pending{output};
  const auto follow = [&](const jit::Node& node) {
    if (!only_moves(node)) return;
    for (const auto& side : {node.inputs(), node.outputs()}) {
      for (const jit::Value* value : side) {
        if (holds_tensors(value) && values.insert(value).second) pending.push_back(value);
      }
    }
  };
  while (!pending.empty()) {
    const jit::Value* value = pending.back();
    pending.pop_back();
    follow(*value->node());
    for (const jit::Use& use : value->uses()) follow(*use.user);
  }
  return values;
}

/// A layer that reads a tensor, as its input or as its residual.
struct Reader {
  const FusedLayer& layer;
  bool as_input;
};

/// None unless fused layers make all these values, and nothing else computes with them.
std::vector<Reader> readers_of(const std::set<const jit::Value*>& values) {
  std::vector<Reader> readers;
  for (const jit::Value* value : values) {
    if (fused_layer_of(*value->node()) == nullptr && !only_moves(*value->node())) return {};
    for (const jit::Use& use : value->uses()) {
      if (only_moves(*use.user) || use.user->kind() == c10::aten::size || use.user->kind() == c10::aten::dim) continue;
      const FusedLayer* layer = fused_layer_of(*use.user);
      if (layer == nullptr) return {};
      readers.push_back({*layer, use.offset == 0});
    }
  }
  return readers;
}

using Formats = std::map<const jit::Value*, conv::Format>;

/// `format_for` gives float32 unless all of the readers can take a short format.
Formats set_formats(jit::Graph& graph, const std::function<conv::Format(std::span<const Reader>)>& format_for) {
  Formats formats;
  for_each_layer(graph, [&](const jit::Node& node, const FusedLayer& /*layer*/) {
    if (formats.contains(node.output())) return;
    const std::set<const jit::Value*> values = joined_to(node.output());
    const std::vector<Reader> readers = readers_of(values);
    const conv::Format format = readers.empty() ? conv::Format() : format_for(readers);
    for (const jit::Value* value : values) formats[value] = format;
  });
  for_each_layer(graph, [&](const jit::Node& node, FusedLayer& layer) {
    layer.output_format = formats[node.output()];
    layer.residual_format = formats[node.input(1)];
    const conv::Format given = formats[node.input(0)];
    layer.input_format = given.type != conv::Format::float32 ? given : format_for(std::array{Reader{layer, true}});
  });
  return formats;
}

void expect_own_calibration(jit::Graph& graph, const NetworkCalibration& calibration) {
  std::size_t fitting = 0;
  for_each_layer(graph, [&](const jit::Node& /*node*/, const FusedLayer& layer) {
    const auto known = calibration.find(layer.name.number);
    if (known == calibration.end() || !layer.may_be_short) return;
    constexpr double rounding = 1e-5;
    const double norm = known->second.weight_norm;
    if (std::abs(norm_of(layer.weights) - norm) <= rounding * norm) ++fitting;
  });
  if (fitting != calibration.size()) throw Error(other_models_calibration);
}

}  // namespace

void use_bf16(jit::Graph& graph) {
  set_formats(graph, [](std::span<const Reader> readers) {
    const bool are_short = std::ranges::all_of(readers, [](const Reader& one) { return one.layer.may_be_short; });
    return conv::Format{are_short ? conv::Format::bf16 : conv::Format::float32};
  });
}

void use_int8(jit::Graph& graph, const NetworkCalibration& calibration) {
  expect_own_calibration(graph, calibration);
  Formats formats = set_formats(graph, [&](std::span<const Reader> readers) -> conv::Format {
    Range range;
    for (const auto& [layer, as_input] : readers) {
      const auto known = calibration.find(layer.name.number);
      if (known == calibration.end()) return {};
      const std::optional<Range> read = as_input ? known->second.input : known->second.residual;
      if (!read) return {};
      range = range.with(*read);
    }
    return {conv::Format::uint8, conv::Quantization::covering(range.low, range.high)};
  });
  std::vector<jit::Node*> poolings;
  for_each_node(*graph.block(), [&](jit::Node& node) {
    if (FusedLayer* layer = fused_layer_of(node); layer != nullptr && calibration.contains(layer->name.number))
      layer->quantize();
    if (is_plain_pooling(node) && formats[node.input(0)].type == conv::Format::uint8) poolings.push_back(&node);
  });
  for (jit::Node* pooling : poolings) replace_operator(*pooling, moves().max_pool_bytes, 4);
}

}  // namespace velours::model
