// The process's one ONNX Runtime.
#pragma once

#define ORT_API_MANUAL_INIT  // it is loaded, and not linked
#include <onnxruntime_cxx_api.h>

namespace velours::model {

/// It is silent, sends no telemetry, and takes its memory from our arena. Nothing of `Ort` may be used before this.
Ort::Env& onnx_environment();

bool onnx_runtime_has_cuda();

}  // namespace velours::model
