// What must be known of an ONNX file before ONNX Runtime gets it.
#pragma once

#include <cstdint>
#include <istream>
#include <set>
#include <string>

namespace velours::model {

/// The names of the files that hold its weights. It reads the protobuf's structure, and skips the tensors. Throws Error
/// if that is cut short or damaged, or if a name leads anywhere but beside the model.
std::set<std::string> external_weights_of(std::istream& onnx);

}  // namespace velours::model
