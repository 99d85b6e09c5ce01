// The only door to TorchScript: attributes out, and tensors in and out.
#pragma once

#include <ATen/core/Tensor.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/gpu.hpp"
#include "model/card.hpp"

namespace velours::model {

/// A network's output, with tuples, lists and dictionaries laid flat.
struct Tensors {
  std::vector<at::Tensor> values;
  std::vector<std::string> names;  ///< Only for a dictionary.
};

struct NetworkOptions {
  Precision precision = Precision::fp32;
  bool channels_last = true;
  /// Append the input of the last linear layer to the outputs.
  bool with_descriptor = false;
  /// The script lets go of these weights, which lowers the peak while a model loads. They cannot be asked for again.
  bool consume = false;
};

/// A frozen network. Threads may call it at the same time.
class Network {
 public:
  /// Converts the inputs to the network's precision; the outputs stay in it. A network that takes a list gets them all.
  Tensors operator()(const std::vector<at::Tensor>& inputs) const;

  [[nodiscard]] std::int64_t weight_bytes() const;

  /// A copy with its weights on the GPU.
  [[nodiscard]] Network on(const Gpu& gpu) const;

 private:
  friend class Script;
  struct Frozen;
  std::shared_ptr<Frozen> frozen_;
};

/// A TorchScript file. A path such as "rpn.head" leads through submodules, attributes and dictionary keys.
class Script {
 public:
  explicit Script(const std::filesystem::path& file);

  [[nodiscard]] const ModelCard& card() const { return card_; }

  /// False for an attribute that is None.
  [[nodiscard]] bool has(std::string_view path) const;
  /// A number, or the numbers in a tuple or list.
  [[nodiscard]] std::vector<double> numbers(std::string_view path) const;
  [[nodiscard]] double number(std::string_view path) const { return numbers(path).at(0); }
  [[nodiscard]] std::vector<std::string> texts(std::string_view path) const;
  [[nodiscard]] std::vector<at::Tensor> tensors(std::string_view path) const;

  /// The `forward` of a submodule, or of the whole model if `path` is empty.
  [[nodiscard]] Network network(std::string_view path, const NetworkOptions& options) const;

 private:
  struct Loaded;
  std::shared_ptr<const Loaded> loaded_;
  ModelCard card_;
};

}  // namespace velours::model
