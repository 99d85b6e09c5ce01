#include "models/onnx/runtime.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <dlfcn.h>
#include <fmt/ranges.h>
#include <omp.h>

#include <deque>
#include <regex>

#include "base/files.hpp"
#include "base/text.hpp"
#include "models/interface/host_network.hpp"
#include "models/onnx/environment.hpp"
#include "models/onnx/version.hpp"

namespace velours::model {
namespace {

/// The second input of RT-DETR's and D-FINE's own exports: the width and height to which they scale their boxes.
constexpr std::string_view target_sizes_name = "orig_target_sizes";

at::ScalarType scalar_type_of(ONNXTensorElementDataType type) {
  static const std::map<ONNXTensorElementDataType, at::ScalarType> types{
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, at::kFloat},   {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, at::kHalf},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, at::kDouble}, {ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, at::kBFloat16},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, at::kLong},    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, at::kInt},
      {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, at::kByte},    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, at::kBool}};
  if (!types.contains(type)) throw Error("one of its inputs or outputs has a type that is no usual number");
  return types.at(type);
}

/// The runtime's messages have several lines, with the paths and functions of its own source.
[[noreturn]] void throw_briefly(const Ort::Exception& error) {
  const std::string message = error.what();
  const auto has = [&](std::string_view words) { return message.find(words) != std::string::npos; };
  if (has("CUDA") && has("out of memory")) throw OutOfGpuMemory();
  if (has("bad_alloc") || has("Failed to allocate memory"))
    throw OutOfMemory("there is not enough memory to run the model");
  if (has("Unsupported model IR version") || has("is under development")) {
    throw Error(fmt::format("it is too new for this ONNX Runtime ({}); update that, or export it with an older opset",
                            describe_onnx_runtime()));
  }
  if (error.GetOrtErrorCode() == ORT_INVALID_PROTOBUF) throw Error("the file is damaged; copy or download it again");
  static const std::regex noise(
      R"(^Load model from .*? failed:|\S+\.(cc|h):\d+ [^(]*\([^()]*\)( const)?( \[with [^\]]*\])? ?)");
  constexpr std::size_t longest = 250;
  const std::string line = message.substr(0, std::min<std::size_t>(message.find('\n'), 2000));
  throw Error(std::string(trimmed(std::regex_replace(line, noise, "")).substr(0, longest)));
}

auto onnx_call(const auto& work) {
  try {
    return work();
  } catch (const Ort::Exception& error) {
    throw_briefly(error);
  }
}

/// LLVM's idle OpenMP threads spin for 200 ms, on the cores that the runtime's threads are about to need. This puts
/// them to sleep until their next work. GNU's spin only briefly, and the same call would end them.
void rest_own_threads() {
  static const bool is_llvm = dlsym(RTLD_DEFAULT, "kmp_get_blocktime") != nullptr;
  if (is_llvm) omp_pause_resource_all(omp_pause_soft);
}

Ort::SessionOptions session_options(std::optional<int> gpu) {
  Ort::SessionOptions options;
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  options.SetIntraOpNumThreads(omp_get_max_threads());
  options.AddConfigEntry("session.force_spinning_stop", "1");  // its threads sleep while ours work
  options.AddConfigEntry("session.use_env_allocators", "1");
  options.DisableMemPattern();  // a later run would take other memory than the one that was measured
  if (gpu) {
    Ort::CUDAProviderOptions cuda;
    cuda.Update(
        {{"device_id", std::to_string(*gpu)}, {"use_tf32", "0"}, {"arena_extend_strategy", "kSameAsRequested"}});
    options.AppendExecutionProvider_CUDA_V2(*cuda);
  }
  return options;
}

Ort::Session open_session(const OnnxSource& source, std::optional<int> gpu) {
  const Ort::Env& environment = onnx_environment();
  Ort::SessionOptions options = session_options(gpu);
  const auto* paths = std::get_if<OnnxPaths>(&source);
  if (paths == nullptr) {
    const std::string bytes = std::get<1>(source)();
    return {environment, bytes.data(), bytes.size(), options};
  }
  // The runtime copies weights from memory. A file it would map, and a later change to that would change the model.
  std::deque<std::string> contents;
  for (const std::string& name : paths->weights) {
    std::string& bytes = contents.emplace_back(read_file(paths->model.parent_path() / name, SIZE_MAX));
    options.AddExternalInitializersFromFilesInMemory({name}, {bytes.data()}, {bytes.size()});
  }
  return {environment, paths->model.c_str(), options};
}

class OnnxNetwork : public Network, public std::enable_shared_from_this<OnnxNetwork> {
 public:
  OnnxNetwork(OnnxSource source, std::int64_t weight_bytes, std::optional<int> gpu)
      : source_(std::move(source)),
        weight_bytes_(weight_bytes),
        session_(open_session(source_, gpu)),
        outputs_(session_.GetOutputNames()) {
    for (const std::string& name : session_.GetInputNames()) {
      const Ort::TypeInfo type = session_.GetInputTypeInfo(inputs_.size());
      if (type.GetONNXType() != ONNX_TYPE_TENSOR) throw Error("its input " + in_quotes(name) + " is no tensor");
      const auto tensor = type.GetTensorTypeAndShapeInfo();
      inputs_.push_back({name, tensor.GetElementType(), tensor.GetShape()});
    }
    if (inputs_.empty() || outputs_.empty()) throw Error("it has no input or no output");
    if (!c10::isFloatingType(scalar_type_of(inputs_[0].type)))
      throw Error("it takes its image as whole numbers; export it with an input of float32");
  }

  [[nodiscard]] Tensors run(const std::vector<at::Tensor>& inputs) const override {
    const std::vector<std::int64_t>& shape = inputs_[0].shape;
    if (inputs.size() > 1 || shape.size() != 4 || shape[0] < 1) return {run_once(inputs), outputs_};
    return {in_batches(inputs[0], shape[0], shape[0], [&](const at::Tensor& batch) { return run_once({batch}); }),
            outputs_};
  }

  [[nodiscard]] std::int64_t weight_bytes() const override { return weight_bytes_; }

  [[nodiscard]] std::shared_ptr<const Network> on(Gpu& gpu) const override {
    if (!onnx_runtime_has_cuda()) return std::make_shared<ThroughHost>(shared_from_this(), gpu);
    const auto copy = onnx_call([&] { return std::make_shared<OnnxNetwork>(source_, weight_bytes_, gpu.index()); });
    return std::make_shared<ThroughHost>(copy, gpu);
  }

  [[nodiscard]] OnnxSignature signature() const {
    OnnxSignature own{inputs_[0].shape, outputs_, {}};
    const Ort::ModelMetadata metadata = session_.GetModelMetadata();
    const Ort::AllocatorWithDefaultOptions allocator;
    for (const auto& key : metadata.GetCustomMetadataMapKeysAllocated(allocator))
      own.metadata[key.get()] = metadata.LookupCustomMetadataMapAllocated(key.get(), allocator).get();
    return own;
  }

 private:
  struct Input {
    std::string name;
    ONNXTensorElementDataType type;
    std::vector<std::int64_t> shape;

    [[nodiscard]] at::Tensor fit(const at::Tensor& tensor) const {
      const auto fits = [](std::int64_t wanted, std::int64_t side) { return wanted < 0 || wanted == side; };
      if (!shape.empty() && !std::ranges::equal(shape, tensor.sizes(), fits))
        throw Error(fmt::format("its input {} has the shape [{}]", in_quotes(name), fmt::join(shape, ", ")));
      return tensor.to(scalar_type_of(type)).contiguous();
    }
  };

  [[nodiscard]] std::vector<at::Tensor> run_once(std::vector<at::Tensor> tensors) const {
    if (tensors.size() == 1 && inputs_.size() == 2 && inputs_[1].name == target_sizes_name) {
      const at::Tensor sizes = at::empty({tensors[0].size(0), 2}, at::kLong);
      sizes.select(1, 0).fill_(tensors[0].size(3));
      sizes.select(1, 1).fill_(tensors[0].size(2));
      tensors.push_back(sizes);
    }
    if (tensors.size() < inputs_.size())
      throw Error("it also wants the input " + in_quotes(inputs_[tensors.size()].name) +
                  "; export it with the image alone");
    return onnx_call([&] {
      const auto on_host = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
      std::vector<const char*> input_names;
      std::vector<Ort::Value> values;
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        const at::Tensor& tensor = tensors[i] = inputs_[i].fit(tensors[i]);
        input_names.push_back(inputs_[i].name.c_str());
        values.push_back(Ort::Value::CreateTensor(on_host, tensor.data_ptr(), tensor.nbytes(), tensor.sizes().data(),
                                                  tensor.sizes().size(), inputs_[i].type));
      }
      std::vector<const char*> output_names;
      output_names.reserve(outputs_.size());
      for (const std::string& name : outputs_) output_names.push_back(name.c_str());
      rest_own_threads();
      std::vector<at::Tensor> outputs;
      for (Ort::Value& output : session_.Run(Ort::RunOptions(), input_names.data(), values.data(), values.size(),
                                             output_names.data(), output_names.size()))
        outputs.push_back(as_tensor(std::move(output)));
      return outputs;
    });
  }

  /// Without a copy. An output may be one of the graph's constants, so it keeps the session alive.
  [[nodiscard]] at::Tensor as_tensor(Ort::Value output) const {
    if (!output.IsTensor()) throw Error("one of its outputs is no tensor");
    const auto type = output.GetTensorTypeAndShapeInfo();
    const auto owner = std::make_shared<Ort::Value>(std::move(output));
    const auto keep_alive = [network = shared_from_this(), owner](void* /*data*/) {};
    return at::from_blob(owner->GetTensorMutableRawData(), type.GetShape(), keep_alive,
                         scalar_type_of(type.GetElementType()));
  }

  OnnxSource source_;
  std::int64_t weight_bytes_;
  mutable Ort::Session session_;  // threads may run it at the same time
  std::vector<Input> inputs_;
  std::vector<std::string> outputs_;
};

}  // namespace

OnnxGraph load_onnx_graph(const OnnxSource& source, std::int64_t weight_bytes) {
  return onnx_call([&] {
    const auto network = std::make_shared<OnnxNetwork>(source, weight_bytes, std::nullopt);
    return OnnxGraph{network, network->signature()};
  });
}

}  // namespace velours::model
