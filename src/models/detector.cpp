#include "models/detector.hpp"

#include <fmt/format.h>

#include "base/frame.hpp"
#include "device/torch/torch_call.hpp"
#include "models/one_stage.hpp"
#include "models/open_model.hpp"
#include "models/rcnn.hpp"
#include "ops/parallel.hpp"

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

std::size_t Detector::Footprint::side_by_side(std::size_t upcoming) const {
  return is_thread_invariant && upcoming + 1 >= photos_at_once() ? photos_at_once() : 1;
}

Detector::Detector(const ModelSource& source, const DetectorOptions& options)
    : engine_(model_call([&] {
        const std::unique_ptr<ModelFile> file = open_model(source);
        file_facts_ = file->facts();
        return load(*file, source, options);
      })) {}

Detections Detector::detect(const Query& query) const {
  const auto search = [&](const Query& one) { return inference_call([&] { return engine_->detect(one); }); };
  if (query.host_cache == nullptr) return search(query);
  PhotoCache& cache = *query.host_cache;
  if (const auto known = cache.find<Detections>(query.photo, query.owner)) return *known;
  const InputTransform& transform = footprint().transform;
  const auto can_go_along = [&](const Photo& next) {
    return !cache.find<Detections>(next, query.owner) && is_readable_ahead(next) &&
           transform.resized(next.size()) == transform.resized(query.photo.size());
  };
  const auto others = query.upcoming.first(footprint().side_by_side(query.upcoming.size()) - 1);
  if (others.empty() || !std::ranges::all_of(others, can_go_along)) return search(query);

  std::vector<std::shared_ptr<Detections>> found(1 + others.size());
  in_parallel(static_cast<int>(found.size()), [&](int begin, int end) {
    for (int i = begin; i < end; ++i) {
      const Photo& photo = i == 0 ? query.photo : others[i - 1];
      try {
        found[i] =
            std::make_shared<Detections>(search({photo, Rect::of(photo.size()), query.limits, query.batch_sizes}));
      } catch (const std::exception&) {
        if (i == 0) throw;  // the others fail in their own turns
      }
    }
  });
  for (std::size_t i = 0; i < others.size(); ++i) {
    if (found[i + 1]) cache.add(others[i], query.owner, found[i + 1]);
  }
  return std::move(*found.front());
}

GpuDetector::GpuDetector(const Detector& model, Gpu& gpu)
    : gpu_(&gpu), engine_(inference_call(gpu, [&] { return model.engine_->on(gpu); })) {}

Detections GpuDetector::detect(const Query& query) const {
  return inference_call(*gpu_, [&] { return engine_->detect(query); });
}

}  // namespace velours::model
