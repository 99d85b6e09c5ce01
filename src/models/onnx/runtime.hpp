// ONNX Runtime, which is loaded for the first ONNX model. Each function throws Error with what to install if it is
// absent.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <variant>

#include "models/interface/network.hpp"

namespace velours::model {

/// What a graph says of itself.
struct OnnxSignature {
  std::vector<std::int64_t> input_shape;  ///< Of its first input. A side that may vary is -1.
  std::vector<std::string> outputs;
  std::map<std::string, std::string> metadata;
};

struct OnnxGraph {
  std::shared_ptr<const Network> network;
  OnnxSignature signature;
};

struct OnnxPaths {
  std::filesystem::path model;
  std::vector<std::string> weights;  ///< The names of files beside it, as it spells them.
};

/// Files, or a function that gives a whole model's bytes.
using OnnxSource = std::variant<OnnxPaths, std::function<std::string()>>;

/// The source is read again for a copy on a GPU.
OnnxGraph load_onnx_graph(const OnnxSource& source, std::int64_t weight_bytes);

}  // namespace velours::model
