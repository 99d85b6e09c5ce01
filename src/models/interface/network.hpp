// What a backend for one file format gives the models: tensors in, and tensors out.
#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <string>
#include <vector>

#include "engine/gpu.hpp"
#include "models/interface/calibration.hpp"
#include "models/interface/card.hpp"
#include "models/interface/source.hpp"
#include "ops/conv/layer.hpp"

namespace velours::model {

/// A network's output, with tuples, lists and dictionaries laid flat.
struct Tensors {
  std::vector<at::Tensor> values;
  std::vector<std::string> names;  ///< Only if the network names them.
};

struct NetworkOptions {
  Precision precision = Precision::fp32;
  bool channels_last = true;
  /// Append the input of the last linear layer to the outputs.
  bool with_descriptor = false;
  /// The file lets go of these weights, which lowers the peak while a model loads. They cannot be asked for again.
  bool consume = false;
  /// The layers that are to be int8. It goes with fp32, which the others stay in.
  Calibration calibration = {};
  /// It works out boxes, which a short format would move by pixels. So only its layers may have one.
  bool makes_boxes = false;
  bool only_proposes = false;           ///< Another network refines its answer, so even its last layers may be short.
  std::optional<Size> input_size = {};  ///< If every input has the same.
};

/// Threads may run it at the same time.
class Network {
 public:
  virtual ~Network() = default;

  /// Converts float32 inputs to the network's type; the outputs stay in it. A network that takes a list gets them all.
  [[nodiscard]] virtual Tensors run(const std::vector<at::Tensor>& inputs) const = 0;
  /// It also takes its input in this, which saves it a conversion.
  [[nodiscard]] virtual conv::Format input_format() const { return {}; }
  /// Whether it runs on LibTorch's threads, and gives the same bits on any number of them.
  [[nodiscard]] virtual bool is_thread_invariant() const { return false; }
  [[nodiscard]] virtual std::int64_t weight_bytes() const = 0;
  /// A copy with its weights on the GPU, which takes and gives tensors there.
  [[nodiscard]] virtual std::shared_ptr<const Network> on(Gpu& gpu) const = 0;
};

/// A model's file, opened. A path such as "rpn.head" leads through its parts and their attributes.
class ModelFile {
 public:
  virtual ~ModelFile() = default;

  [[nodiscard]] virtual const ModelCard& card() const = 0;
  [[nodiscard]] virtual FileFacts facts() const { return {}; }
  /// The network of a part, or of the whole model if `path` is empty. It outlives the file.
  [[nodiscard]] virtual std::shared_ptr<const Network> network(std::string_view path,
                                                               const NetworkOptions& options) const = 0;

  // An R-CNN's settings are read through these. A format without attributes leaves them as they are.

  /// False for an attribute that is None.
  [[nodiscard]] virtual bool has(std::string_view /*path*/) const { return false; }
  /// A number, or the numbers in a tuple or list.
  [[nodiscard]] virtual std::vector<double> numbers(std::string_view /*path*/) const { return {}; }
  [[nodiscard]] virtual std::vector<std::string> texts(std::string_view /*path*/) const { return {}; }
  [[nodiscard]] virtual std::vector<at::Tensor> tensors(std::string_view /*path*/) const { return {}; }
  [[nodiscard]] double number(std::string_view path) const { return numbers(path).at(0); }
};

}  // namespace velours::model
