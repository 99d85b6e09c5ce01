#pragma once

#include <variant>

#include "device/gpu/kernels/layers.hpp"
#include "device/gpu/kernels/pixels.hpp"
#include "device/gpu/kernels/rcnn.hpp"
#include "device/gpu/kernels/runs.hpp"
#include "engine/gpu.hpp"

namespace velours::gpu {

/// Any kernel, with its arguments. A kernel is the work of one thread, and never waits for another, so the CPU can run
/// it too. Only those named here can be launched, and nvcc compiles them all.
struct Kernel {
  std::variant<ResizePhoto, ResizeAcross, ResizeDown, MeasureCells,                               //
               FinishLayer<float>, FinishLayer<Bf16>, FinishLayer<Fp16>,                          //
               SpreadWeights, SpreadInputs, GatherOutputs,                                        //
               CountNonFinite, KeyAnchors, DecodeAnchors, DecodeClasses, PoolBoxes, ChooseGrids,  //
               KeyByGroup, FindGroups, CompareBoxes, SweepBoxes, KeyByFate, GatherBoxes,          //
               CountRuns<PastedRows>, CountRuns<BitmapRows>, CountRuns<OwnedRows>,                //
               WriteRuns<PastedRows>, WriteRuns<BitmapRows>, WriteRuns<OwnedRows>, SumOverlaps>
      body;
};

/// Does nothing for no threads, which CUDA would refuse.
template <class Body>
void launch(Gpu& gpu, const Body& body, std::int64_t threads) {
  if (threads > 0) gpu.launch({body}, threads);
}

}  // namespace velours::gpu
