// Cards for the ONNX files of tools that write their own metadata.
#pragma once

#include "models/onnx/runtime.hpp"

namespace velours::model {

/// Of any other file it has only the size of the input.
ModelCard card_of(const OnnxSignature& signature);

}  // namespace velours::model
