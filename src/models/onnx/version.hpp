#pragma once

#include <string>

namespace velours::model {

/// Such as "1.24.2, for the CPU alone". Throws Error with what to install if ONNX Runtime cannot be loaded.
std::string describe_onnx_runtime();

}  // namespace velours::model
