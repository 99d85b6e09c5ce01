#include "model/detector.hpp"

#include "model/one_stage.hpp"
#include "model/rcnn.hpp"
#include "model/torch_call.hpp"

namespace velours::model {
namespace {

std::shared_ptr<const Detector::HostEngine> load(const Script& script, const DetectorOptions& options) {
  if (script.card().detector) return load_one_stage(script, options);
  if (script.has("rpn.nms_thresh") && script.has("roi_heads") && script.has("transform")) {
    return std::make_shared<Rcnn>(script, options);
  }
  if (script.has("anchor_generator") && script.has("head")) {
    throw Error("it is a torchvision detector of one stage; convert its weights with `python -m velours.export`");
  }
  throw Error(
      "it is not a torchvision Mask R-CNN or Faster R-CNN saved by torch.jit.script (unwrapped, untraced and "
      "unfrozen), an Ultralytics export, or a detector with a velours.json");
}

}  // namespace

std::int64_t Detector::Footprint::tensor_bytes(Size photo, RcnnPieces pieces, DetectionLimits limits) const {
  const auto times = [](std::size_t count, std::int64_t bytes) { return static_cast<std::int64_t>(count) * bytes; };
  const auto pixels = static_cast<double>(transform.padded(transform.resized(photo)).area());
  return times(pieces.photos, std::llround(pixels * bytes_per_pixel)) +
         std::max(times(std::min(pieces.boxes, proposals), bytes_per_box),
                  times(std::min<std::size_t>(pieces.masks, limits.max_objects), bytes_per_mask));
}

Detector::Detector(const std::filesystem::path& file, const DetectorOptions& options)
    : engine_(model_call([&] { return load(Script(file), options); })) {}

Detections Detector::detect(const Query& query) const {
  return inference_call([&] { return engine_->detect(query); });
}

GpuDetector::GpuDetector(const Detector& model, Gpu& gpu)
    : gpu_(&gpu), engine_(inference_call(gpu, [&] { return model.engine_->on(gpu); })) {}

Detections GpuDetector::detect(const Query& query) const {
  return inference_call(*gpu_, [&] { return engine_->detect(query); });
}

}  // namespace velours::model
