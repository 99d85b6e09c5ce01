#include "models/torchscript/script.hpp"

#include <ATen/core/dispatch/Dispatcher.h>
#include <fmt/format.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/library.h>

#include <mutex>
#include <set>

#include "base/text.hpp"
#include "models/torchscript/graph.hpp"
#include "velours/error.hpp"

namespace velours::model {
namespace {

namespace jit = torch::jit;

/// A file from PyTorch 2.13 holds all of `interpolate`, with a mode that older releases lack and no FPN uses. The
/// schema stays, as freezing needs it too, and in such a release nobody else will define it.
void declare_newer_operators() {
  if (c10::Dispatcher::singleton().findSchema({"aten::_upsample_lanczos2d_aa", "vec"})) return;
  static torch::Library for_good(torch::Library::FRAGMENT, "aten", std::nullopt, "velours", 0);
  for_good.def(
      "_upsample_lanczos2d_aa.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> "
      "Tensor");
}

/// A detector's file mentions torchvision's operators in code that is never run here. Loading needs their schemas only.
jit::Module load_without_torchvision(const std::filesystem::path& file, jit::ExtraFilesMap& extra_files) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  declare_newer_operators();
  torch::Library for_this_load(torch::Library::FRAGMENT, "torchvision", std::nullopt, "velours", 0);
  for (const std::string_view schema : {
           "nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
           "roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width, "
           "int sampling_ratio, bool aligned) -> Tensor",
           "box_iou_rotated(Tensor boxes1, Tensor boxes2) -> Tensor",
       }) {
    const std::string name = fmt::format("torchvision::{}", schema.substr(0, schema.find('(')));
    if (!c10::Dispatcher::singleton().findSchema({name, ""})) for_this_load.def(std::string(schema).c_str());
  }
  return jit::load(file.string(), c10::Device(c10::kCPU), extra_files, /*load_debug_files=*/false);
}

std::vector<c10::IValue> elements(const c10::IValue& value) {
  if (value.isTuple()) return value.toTupleRef().elements().vec();
  if (value.isList()) return value.toListRef().vec();
  return {value};
}

void flatten(const c10::IValue& value, Tensors& tensors) {
  if (value.isTensor()) {
    tensors.values.push_back(value.toTensor());
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) {
      tensors.names.push_back(entry.key().toStringRef());
      flatten(entry.value(), tensors);
    }
  } else if (value.isTuple() || value.isList()) {
    for (const c10::IValue& element : elements(value)) flatten(element, tensors);
  }
}

at::ScalarType scalar_type(Precision precision) {
  return precision == Precision::bf16 ? at::kBFloat16 : precision == Precision::fp16 ? at::kHalf : at::kFloat;
}

/// The type of a graph's tensors, on the CPU and on a GPU. In a float32 graph, each fused layer has its own format.
struct GraphTypes {
  at::ScalarType here;
  at::ScalarType on_gpu;

  /// Only LibTorch has kernels for AMX. Its fp16 is slower on a CPU than our float32.
  static GraphTypes of(const NetworkOptions& options) {
    const at::ScalarType whole = options.makes_boxes ? at::kFloat : scalar_type(options.precision);
    const bool by_layer = whole == at::kBFloat16 && !conv::instruction_sets().empty() && !conv::has_amx();
    return {by_layer || whole == at::kHalf ? at::kFloat : whole, whole};
  }
};

at::Tensor as_type(const at::Tensor& weights, at::ScalarType type) {
  return weights.is_floating_point() ? weights.to(type) : weights;
}

bool is_constant(const jit::Node& node, c10::TypeKind kind) {
  return node.kind() == c10::prim::Constant && node.output()->type()->kind() == kind;
}

/// A frozen graph holds its weights as constants. Lone numbers stay as they are, which suits any type and device.
void change_weights(jit::Graph& graph, const std::function<at::Tensor(const at::Tensor&)>& change) {
  for_each_node(*graph.block(), [&](jit::Node& node) {
    if (!is_constant(node, c10::TypeKind::TensorType) || node.t(c10::attr::value).dim() == 0) return;
    node.t_(c10::attr::value, change(node.t(c10::attr::value)));
    node.output()->setType(c10::TensorType::get());
  });
}

/// Tracing and freezing write the device that they ran on into the graph.
void change_devices(jit::Graph& graph, c10::Device device) {
  for_each_node(*graph.block(), [&](jit::Node& node) {
    if (is_constant(node, c10::TypeKind::DeviceObjType)) node.s_(c10::attr::value, device.str());
  });
}

/// cuDNN rounds float32 to TF32 unless a process-wide setting forbids it. That setting is the host's, so each
/// convolution is replaced by the form that takes the choice as an argument.
void make_convolutions_exact(jit::Graph& graph) {
  for_each_node(*graph.block(), [&](jit::Node& node) {
    const jit::WithInsertPoint here(&node);
    const auto in = node.inputs();
    std::vector<jit::NamedValue> arguments;
    if (node.kind() == c10::aten::conv2d && in[4]->type()->kind() == c10::TypeKind::ListType) {
      arguments = {in[0], in[1], in[2], in[3], in[4], in[5], false, c10::List<std::int64_t>{0, 0}, in[6]};
    } else if (node.kind() == c10::aten::conv_transpose2d) {
      arguments = {in[0], in[1], in[2], in[3], in[4], in[7], true, in[5], in[6]};
    } else if (node.kind() == c10::aten::_convolution) {
      arguments.assign(in.begin(), in.begin() + 9);
    } else {
      return;
    }
    arguments.insert(arguments.end(),
                     {/*benchmark=*/false, /*deterministic=*/true, /*cudnn_enabled=*/true, /*allow_tf32=*/false});
    node.output()->replaceAllUsesWith(graph.insert(c10::aten::_convolution, arguments));
    node.destroy();
  });
}

/// A product that is fused with its bias follows the same setting, and ignores the guard that a plain one obeys.
void make_products_exact(jit::Graph& graph) {
  for_each_node(*graph.block(), [&](jit::Node& node) {
    if (node.kind() != c10::aten::linear || node.input(2)->type()->kind() != c10::TypeKind::TensorType) return;
    const jit::WithInsertPoint here(&node);
    jit::Value* product = graph.insert(c10::aten::linear, {node.input(0), node.input(1)});
    node.output()->replaceAllUsesWith(graph.insert(c10::aten::add, {product, node.input(2)}));
    node.destroy();
  });
}

/// Freezing deletes the methods that it inlines, but nodes still point to them, and an error's traceback follows those
/// pointers.
void forget_callers(jit::Graph& graph, jit::Function& forward) {
  for_each_node(*graph.block(), [&](jit::Node& node) {
    if (node.callstack()) node.setCallStack(c10::make_intrusive<jit::InlinedCallStack>(&forward, node.sourceRange()));
  });
}

void drop_tensors(const jit::Module& module) {
  for (const jit::Module& part : module.modules()) {
    c10::ivalue::Object& object = *part._ivalue();
    for (std::size_t slot = 0; slot < object.slots().size(); ++slot) {
      if (object.getSlot(slot).isTensor()) object.setSlot(slot, at::Tensor());
    }
  }
}

void add_descriptor_output(jit::Graph& graph) {
  for (jit::Node* node : graph.nodes().reverse()) {
    if (node->kind() != c10::aten::linear) continue;
    graph.registerOutput(node->input(0));
    return;
  }
  throw Error("it has no final linear layer whose input could serve as a descriptor; set descriptors to false");
}

/// LibTorch's own products and reductions may split a sum across threads, so only what is known to be safe counts.
bool ignores_thread_count(const jit::Node& node) {
  constexpr std::string_view safe[] = {
      "__getitem__", "add",  "add_",  "avg_pool2d",         "batch_norm",         "flatten",           "max_pool2d",
      "permute",     "relu", "relu_", "upsample_nearest1d", "upsample_nearest2d", "upsample_nearest3d"};
  const std::string_view name = node.kind().toUnqualString();
  const auto is_tensor = [](const jit::Value* value) { return value->type()->kind() == c10::TypeKind::TensorType; };
  return !node.kind().is_aten() || std::ranges::none_of(node.outputs(), is_tensor) ||
         std::ranges::count(safe, name) > 0;
}

class FrozenGraph : public Network {
 public:
  FrozenGraph(const jit::Module& module, std::shared_ptr<jit::Graph> graph, c10::FunctionSchema schema,
              GraphTypes types)
      : module_(module),
        graph_(std::move(graph)),
        schema_(std::move(schema)),
        types_(types),
        executor_(graph_, "forward") {}

  [[nodiscard]] Tensors run(const std::vector<at::Tensor>& inputs) const override {
    std::vector<at::Tensor> converted;
    converted.reserve(inputs.size());
    for (const at::Tensor& input : inputs)
      converted.push_back(input.dtype() == at::kFloat ? input.to(types_.here) : input);

    const bool takes_list = schema_.arguments().at(1).type()->kind() == c10::TypeKind::ListType;
    jit::Stack stack{module_._ivalue(), takes_list ? c10::IValue(converted) : c10::IValue(converted.at(0))};
    schema_.checkAndNormalizeInputs<c10::Type>(stack);
    {
      // The profiling optimiser recompiles for each new shape, and has nothing to gain on a frozen graph.
      const jit::GraphOptimizerEnabledGuard as_it_is(false);
      executor_.run(stack);
    }
    Tensors outputs;
    for (const c10::IValue& output : stack) flatten(output, outputs);
    if (outputs.values.empty()) throw Error("the network returns no tensor");
    return outputs;
  }

  [[nodiscard]] conv::Format input_format() const override {
    for (const jit::Value* value = graph_->inputs().back(); value->uses().size() == 1;) {
      const auto [reader, offset] = value->uses().front();
      if (const FusedLayer* layer = fused_layer_of(*reader); layer != nullptr && offset == 0)
        return layer->input_format;
      if (reader->kind() != c10::aten::permute && reader->kind() != c10::aten::flatten) break;
      value = reader->output();
    }
    return {};
  }

  [[nodiscard]] bool is_thread_invariant() const override {
    bool is_invariant = true;
    for_each_node(*graph_->block(), [&](const jit::Node& node) { is_invariant &= ignores_thread_count(node); });
    return is_invariant;
  }

  [[nodiscard]] std::int64_t weight_bytes() const override {
    std::size_t bytes = 0;
    std::set<const void*> counted;  // layers may share their weights
    const auto count = [&](const at::Tensor& tensor) {
      if (counted.insert(tensor.unsafeGetTensorImpl()).second) bytes += tensor.nbytes();
    };
    for_each_node(*graph_->block(), [&](const jit::Node& node) {
      if (is_constant(node, c10::TypeKind::TensorType)) count(node.t(c10::attr::value));
      const FusedLayer* layer = fused_layer_of(node);
      if (layer == nullptr) return;
      if (layer->int8) {
        bytes += std::span(layer->int8->weights).size_bytes();
      } else {
        count(layer->weights);
      }
    });
    return static_cast<std::int64_t>(bytes);
  }

  [[nodiscard]] std::shared_ptr<const Network> on(Gpu& gpu) const override {
    const c10::Device device(gpu.torch_device());
    const std::shared_ptr<jit::Graph> graph = graph_->copy();
    move_layers(*graph, gpu, types_.on_gpu);
    change_weights(*graph, [&](const at::Tensor& weights) { return as_type(weights, types_.on_gpu).to(device); });
    change_devices(*graph, device);
    make_convolutions_exact(*graph);
    if (types_.on_gpu == at::kFloat) make_products_exact(*graph);
    return std::make_shared<FrozenGraph>(module_, graph, schema_, GraphTypes{types_.on_gpu, types_.on_gpu});
  }

 private:
  jit::Module module_;
  std::shared_ptr<jit::Graph> graph_;
  c10::FunctionSchema schema_;
  GraphTypes types_;
  mutable jit::GraphExecutor executor_;
};

class Script : public ModelFile {
 public:
  Script(const std::filesystem::path& file, const CardText& beside) : file_(absolute(file)) {
    jit::ExtraFilesMap extra_files{{card_file_name, ""}, {ultralytics_file_name, ""}};
    module_ = load_without_torchvision(file, extra_files);
    // A model that was saved frozen has no such flag.
    if (!module_.hasattr("training")) module_.register_attribute("training", c10::BoolType::get(), false);
    module_.eval();
    const std::string& own = extra_files[card_file_name];
    card_ = parse_card(beside,
                       own.empty() ? parse_ultralytics_card(extra_files[ultralytics_file_name]) : parse_card({own}));
  }

  [[nodiscard]] const ModelCard& card() const override { return card_; }
  [[nodiscard]] FileFacts facts() const override { return {.can_be_tuned = true}; }

  [[nodiscard]] std::shared_ptr<const Network> network(std::string_view path,
                                                       const NetworkOptions& options) const override {
    for (const auto& [part, layers] : options.calibration) {
      if (part != path && (part.empty() || path.empty() || !has(part))) throw Error(other_models_calibration);
    }
    const at::NoGradGuard no_gradients;
    const jit::GraphOptimizerEnabledGuard whatever_the_host_set(true);  // without it, freezing leaves calls behind
    const jit::Module module = jit::freeze(attribute(path).toModule());
    if (options.consume) drop_tensors(attribute(path).toModule());
    const jit::Method forward = module.get_method("forward");
    const std::shared_ptr<jit::Graph> graph = forward.graph()->copy();
    forget_callers(*graph, forward.function());
    // A copy on a GPU keeps the module, which must then not keep the host's weights.
    change_weights(*forward.graph(), [](const at::Tensor& weights) { return weights.new_empty({0}); });
    if (options.with_descriptor) add_descriptor_output(*graph);
    straighten(graph);
    if (options.channels_last) make_transposed_pointwise(*graph);
    if (options.input_size) flatten_channels_last(*graph, *options.input_size);
    // The weights change type after folding, so that they are rounded once.
    const GraphTypes types = GraphTypes::of(options);
    change_weights(*graph, [&](const at::Tensor& weights) { return as_type(weights, types.here); });
    fuse_layers(*graph, {file_, std::string(path)}, options);
    change_weights(*graph, [&](const at::Tensor& weights) {
      const bool is_kernel = options.channels_last && weights.dim() == 4 && weights.is_floating_point();
      return is_kernel ? weights.contiguous(at::MemoryFormat::ChannelsLast) : weights;
    });
    change_devices(*graph, c10::kCPU);
    return std::make_shared<FrozenGraph>(module, graph, forward.function().getSchema(), types);
  }

  [[nodiscard]] bool has(std::string_view path) const override { return !find(path).isNone(); }

  [[nodiscard]] std::vector<double> numbers(std::string_view path) const override {
    std::vector<double> numbers;
    for (const c10::IValue& element : elements(attribute(path))) numbers.push_back(element.toScalar().toDouble());
    return numbers;
  }

  [[nodiscard]] std::vector<std::string> texts(std::string_view path) const override {
    std::vector<std::string> texts;
    for (const c10::IValue& element : elements(attribute(path))) texts.push_back(element.toStringRef());
    return texts;
  }

  [[nodiscard]] std::vector<at::Tensor> tensors(std::string_view path) const override {
    Tensors tensors;
    flatten(attribute(path), tensors);
    return std::move(tensors.values);
  }

 private:
  /// None if the path leads nowhere.
  [[nodiscard]] c10::IValue find(std::string_view path) const {
    c10::IValue value = module_._ivalue();
    if (path.empty()) return value;
    for (const std::string_view part : split(path, '.')) {
      const std::string name(part);
      if (value.isObject() && value.toObjectRef().type()->hasAttribute(name)) {
        value = value.toObjectRef().getAttr(name);
      } else if (value.isObject() && value.toObjectRef().type()->hasConstant(name)) {
        value = value.toObjectRef().type()->getConstant(name);
      } else if (value.isGenericDict() && value.toGenericDict().contains(name)) {
        value = value.toGenericDict().at(name);
      } else {
        return {};
      }
    }
    return value;
  }

  [[nodiscard]] c10::IValue attribute(std::string_view path) const {
    c10::IValue value = find(path);
    if (value.isNone()) throw Error(fmt::format("it has no {}", path));
    return value;
  }

  std::filesystem::path file_;
  jit::Module module_;
  ModelCard card_;
};

}  // namespace

std::unique_ptr<ModelFile> open_torchscript(const std::filesystem::path& file, const CardText& beside) {
  return std::make_unique<Script>(file, beside);
}

}  // namespace velours::model
