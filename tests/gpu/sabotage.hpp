// Kernels that are made wrong on purpose, each in a way that reads and writes nothing out of bounds.
#pragma once

#include <map>

#include "device/gpu/kernels/kernel.hpp"

namespace velours::test {

using Sabotage = std::function<void(gpu::Kernel&)>;

template <class Body>
Sabotage sabotage(void (*change)(Body&)) {
  return [change](gpu::Kernel& kernel) {
    if (auto* body = std::get_if<Body>(&kernel.body)) change(*body);
  };
}

inline const std::map<std::string, Sabotage> sabotages{
    {"ResizePhoto", sabotage(+[](gpu::ResizePhoto& body) { --body.photo.size.width; })},
    {"ResizeAcross", sabotage(+[](gpu::ResizeAcross& body) { body.photo.layout.offsets[0] = 1; })},
    {"ResizeDown", sabotage(+[](gpu::ResizeDown& body) { body.normalise.mean[2] += 0.05F; })},
    {"MeasureCells", sabotage(+[](gpu::MeasureCells& body) { --body.photo.size.height; })},
    {"FinishLayer", sabotage(+[](gpu::FinishLayer<float>& body) { body.residual = nullptr; })},
    {"SpreadInputs", sabotage(+[](gpu::SpreadInputs& body) { body.padding.width = 0; })},
    {"GatherOutputs", sabotage(+[](gpu::GatherOutputs& body) { body.epilogue.activation = conv::Activation::none; })},
    {"DecodeAnchors", sabotage(+[](gpu::DecodeAnchors& body) { body.decode.coder.weights[0] = 2; })},
    {"CompareBoxes", sabotage(+[](gpu::CompareBoxes& body) { body.max_iou += 0.1F; })},
    {"PoolBoxes", sabotage(+[](gpu::PoolBoxes& body) { body.align.sampling_ratio = 1; })},
    {"PastedRows",
     [](gpu::Kernel& kernel) {
       sabotage(+[](gpu::CountRuns<gpu::PastedRows>& body) { body.source.threshold = 0.55F; })(kernel);
       sabotage(+[](gpu::WriteRuns<gpu::PastedRows>& body) { body.source.threshold = 0.55F; })(kernel);
     }},
    // These two need a detector, so only its first photo can tell.
    {"DecodeClasses", sabotage(+[](gpu::DecodeClasses& body) { body.decode.min_score = 1; })},
    {"ChooseGrids", sabotage(+[](gpu::ChooseGrids& body) { body.classes = 1; })},
};

}  // namespace velours::test
