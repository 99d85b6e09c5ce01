#include "models/onnx/runtime.hpp"
#include "models/onnx/version.hpp"

namespace velours::model {

constexpr const char* how_to_build =
    "this Velours was built without ONNX Runtime; install conda-forge's onnxruntime-cpp 1.22 or newer, and build again";

OnnxGraph load_onnx_graph(const OnnxSource& /*source*/, std::int64_t /*weight_bytes*/) { throw Error(how_to_build); }

std::string describe_onnx_runtime() { throw Error(how_to_build); }

}  // namespace velours::model
