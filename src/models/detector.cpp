#include "models/detector.hpp"

#include <fmt/format.h>

#include "device/torch/torch_call.hpp"
#include "models/one_stage.hpp"
#include "models/open_model.hpp"
#include "models/rcnn.hpp"

namespace velours::model {
namespace {

std::shared_ptr<const Detector::HostEngine> load(const ModelFile& file, const ModelSource& source,
                                                 const DetectorOptions& options) {
  if (file.card().detector) return load_one_stage(file, options);
  if (file.has("rpn.nms_thresh") && file.has("roi_heads") && file.has("transform")) {
    return std::make_shared<Rcnn>(file, options);
  }
  if (file.has("anchor_generator") && file.has("head")) {
    throw Error("it is a torchvision detector of one stage; convert its weights with `python -m velours.export`");
  }
  if (!file.card().assumes_imagenet) {
    throw Error(fmt::format(
        R"(it does not say how to prepare its image; name a `card`, or put {} beside a local file, such as )"
        R"({{"classes": ["can", "bottle"], )"
        R"("mean": [0, 0, 0], "std": [1, 1, 1], "detector": {{"resize": "stretch"{}}}}})",
        source.usual_card().filename().string(), file.card().input_size ? "" : R"(, "size": [640, 640])"));
  }
  throw Error(
      "it is not a torchvision Mask R-CNN or Faster R-CNN saved by torch.jit.script (unwrapped, untraced and "
      "unfrozen), an Ultralytics export, or a detector with a velours.json");
}

}  // namespace

std::int64_t Detector::Footprint::tensor_bytes(Size photo, RcnnBatchSizes batch_sizes, DetectionLimits limits) const {
  const auto times = [](std::size_t count, std::int64_t bytes) { return static_cast<std::int64_t>(count) * bytes; };
  const auto pixels = static_cast<double>(transform.padded(transform.resized(photo)).area());
  return times(batch_sizes.photos, std::llround(pixels * bytes_per_pixel)) +
         std::max(times(std::min(batch_sizes.boxes, proposals), bytes_per_box),
                  times(std::min<std::size_t>(batch_sizes.masks, limits.max_objects), bytes_per_mask));
}

Detector::Detector(const ModelSource& source, const DetectorOptions& options)
    : engine_(model_call([&] {
        const std::unique_ptr<ModelFile> file = open_model(source);
        file_facts_ = file->facts();
        return load(*file, source, options);
      })) {}

Detections Detector::detect(const Query& query) const {
  return inference_call([&] { return engine_->detect(query); });
}

GpuDetector::GpuDetector(const Detector& model, Gpu& gpu)
    : gpu_(&gpu), engine_(inference_call(gpu, [&] { return model.engine_->on(gpu); })) {}

Detections GpuDetector::detect(const Query& query) const {
  return inference_call(*gpu_, [&] { return engine_->detect(query); });
}

}  // namespace velours::model
