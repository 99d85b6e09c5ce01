// What must be known of an ONNX file before ONNX Runtime gets it.
#pragma once

#include <cstdint>
#include <istream>
#include <map>
#include <string>

namespace velours::model {

/// The files that hold its weights, by name, with the size that each must have at least. It reads the protobuf's
/// structure, and skips the tensors. Throws Error if that is cut short or damaged, or if a name leads anywhere but
/// beside the model.
std::map<std::string, std::uint64_t> external_weights_of(std::istream& onnx);

}  // namespace velours::model
