#include <ATen/ops/empty.h>

#include "base/frame.hpp"
#include "device/gpu/boxes.hpp"
#include "device/gpu/kernels/kernel.hpp"
#include "device/gpu/masks.hpp"
#include "device/gpu/pixels.hpp"
#include "models/interface/tensors.hpp"
#include "models/rcnn.hpp"

namespace velours::model {
namespace {

/// Spans of the GPU's memory are only cut and passed on here, never read.
std::span<const ScoredBox> span_of(const gpu::Boxes& boxes) { return {boxes.data(), boxes.size()}; }

/// The search of one photo on a GPU, from its pyramid on.
class GpuSearch {
 public:
  GpuSearch(Gpu& gpu, const RcnnSettings& settings, const RcnnNetworks& networks, Pyramid pyramid,
            RcnnBatchSizes batch_sizes)
      : gpu_(gpu),
        settings_(settings),
        networks_(networks),
        pyramid_(std::move(pyramid)),
        batch_sizes_(batch_sizes),
        non_finite_(gpu::Array<std::int64_t>::zeros(gpu, 1)) {}

  [[nodiscard]] gpu::Boxes propose(const gpu::Proposer& proposer) const {
    for (const at::Tensor& scores : pyramid_.proposal_scores) watch(values_of(scores));
    return proposer.propose(pyramid_.levels(), pyramid_.resized, pyramid_.padded);
  }

  /// The best `most` boxes whose score is above `min_score`.
  [[nodiscard]] gpu::Boxes refine(std::span<const ScoredBox> proposals, int labels, float min_score,
                                  std::size_t most) const {
    const gpu::Boxes candidates(gpu_, proposals.size() * labels);
    pool(settings_.box_pooler, proposals, batch_sizes_.boxes, [&](std::size_t first, const at::Tensor& pooled) {
      const BoxPredictions predicted = networks_.predict_boxes(pooled);
      const auto probabilities = values_of(predicted.probabilities);
      const auto deltas = values_of(predicted.deltas);
      watch(probabilities);
      watch(deltas);
      const ClassDecoder decode{proposals.data() + first, probabilities.data(), deltas.data(), labels,
                                settings_.box_coder,      pyramid_.resized,     min_score};
      gpu::launch(gpu_, gpu::DecodeClasses{decode, candidates.data() + first * labels}, std::ssize(probabilities));
    });
    return gpu::box_nms(gpu_, candidates, labels, proposals.size(), settings_.max_iou, most);
  }

  [[nodiscard]] std::vector<Detection> outline(std::span<const ScoredBox> kept, Size photo) const {
    Size grid;
    gpu::Array<float> grids;
    const auto choose_grids = [&](std::size_t first, const at::Tensor& pooled) {
      const at::Tensor logits = networks_.predict_masks(pooled);
      grid = {extent(logits, 2), extent(logits, 1)};
      if (first == 0) grids = {gpu_, kept.size() * grid.area()};
      gpu::launch(gpu_,
                  gpu::ChooseGrids{values_of(logits).data(), static_cast<int>(grid.area()), extent(logits, 3),
                                   kept.data() + first, grids.data() + first * grid.area()},
                  logits.size(0) * grid.area());
    };
    if (settings_.mask_pooler) pool(*settings_.mask_pooler, kept, batch_sizes_.masks, choose_grids);
    watch({grids.data(), grids.size()});
    if (gpu::download(gpu_, non_finite_).front() > 0) throw_not_finite();

    std::vector<Detection> objects;
    std::vector<Box> boxes;
    for (const auto& [small_box, score, label] : gpu::download(gpu_, kept.data(), kept.size())) {
      objects.push_back({label - 1, score, boxes.emplace_back(rescale(small_box, pyramid_.resized, photo))});
    }
    if (!settings_.mask_pooler) return objects;
    const std::vector<Mask> masks = gpu::paste_masks(gpu_, grids.data(), grid, boxes, photo);
    for (std::size_t i = 0; i < masks.size(); ++i) objects[i].mask = masks[i];
    return objects;
  }

 private:
  /// The count is read once, at the end. Until then a NaN can only get a box rejected.
  void watch(std::span<const float> values) const {
    gpu::launch(gpu_, gpu::CountNonFinite{values.data(), non_finite_.data()}, std::ssize(values));
  }

  /// Calls `head(first, pooled)` for each batch of boxes.
  void pool(const Pooler& pooler, std::span<const ScoredBox> boxes, std::size_t batch_size, const auto& head) const {
    const PoolerMaps levels(pyramid_, pooler);
    for (const auto batch : batches_of(boxes, batch_size)) {
      const at::Tensor pooled = levels.room_for(batch.size());
      gpu::pool_boxes(gpu_, pooler.align, levels.maps(), batch, pooled.mutable_data_ptr<float>());
      head(batch.data() - boxes.data(), pooled);
    }
  }

  Gpu& gpu_;
  const RcnnSettings& settings_;
  const RcnnNetworks& networks_;
  Pyramid pyramid_;
  RcnnBatchSizes batch_sizes_;
  gpu::Array<std::int64_t> non_finite_;
};

class GpuRcnn : public Detector::Engine {
 public:
  GpuRcnn(Gpu& gpu, RcnnSettings settings, const RcnnNetworks& networks, int label_count)
      : gpu_(gpu),
        settings_(std::move(settings)),
        label_count_(label_count),
        networks_(networks.on(gpu)),
        proposer_(gpu, settings_.proposer) {
    const Size size = warm_up_size(settings_.transform);
    const GpuSearch search(gpu, settings_, networks_, networks_.extract(room_for(1, size).zero_(), size), {1, 1, 1});
    std::ignore = search.propose(proposer_);
    const auto whole = gpu::upload(gpu, std::vector{ScoredBox{Box::of({0, 0, size.width, size.height}), 1, 0}});
    std::ignore = search.refine(span_of(whole), label_count_, 0, 1);
    std::ignore = search.outline(span_of(whole), size);
  }
  GpuRcnn(const GpuRcnn&) = delete;
  GpuRcnn& operator=(const GpuRcnn&) = delete;
  ~GpuRcnn() override { gpu_.cache.forget(this); }

  [[nodiscard]] Detections detect(const Query& query) const override {
    const GpuSearch search(gpu_, settings_, networks_, pyramid_of(query), query.batch_sizes);
    const auto most = static_cast<std::size_t>(query.limits.max_objects);
    const gpu::Boxes proposals = search.propose(proposer_);
    const gpu::Boxes kept = search.refine(span_of(proposals), label_count_, query.limits.min_score, most + 1);
    return {search.outline(span_of(kept).first(std::min(kept.size(), most)), query.region.size()), kept.size() > most};
  }

 private:
  [[nodiscard]] at::Tensor room_for(std::int64_t photos, Size resized) const {
    const Size padded = settings_.transform.padded(resized);
    return at::empty({photos, padded.height, padded.width, Image::channels}, floats_on(gpu_));
  }

  /// A tile's is not cached, so that a photo of many tiles takes no more memory than one of few.
  [[nodiscard]] Pyramid pyramid_of(const Query& query) const {
    if (query.region.size() == query.photo.size()) {
      if (!gpu_.cache.find<Pyramid>(query.photo, this)) extract(query.photo, query.upcoming, query.batch_sizes.photos);
      return *gpu_.cache.find<Pyramid>(query.photo, this);
    }
    const Size resized = settings_.transform.resized(query.region.size());
    const at::Tensor input = room_for(1, resized);
    resize(query.photo, query.region, resized, input);
    return networks_.extract(input, resized);
  }

  void resize(const Photo& photo, Rect region, Size resized, const at::Tensor& out) const {
    gpu::resize_photo(gpu_, photo, region, settings_.transform, resized, out.mutable_data_ptr<float>());
  }

  /// Runs the backbone on this photo and the next of its size, and sends those after them up while it works.
  void extract(const Photo& photo, std::span<const Photo> upcoming, std::size_t batch_size) const {
    const Size resized = settings_.transform.resized(photo.size());
    upcoming = upcoming.first(std::min(upcoming.size(), 2 * batch_size - 1));
    std::vector batch{photo};
    for (const Photo& next : upcoming.first(std::min(upcoming.size(), batch_size - 1))) {
      const bool fits = is_readable_ahead(next) && settings_.transform.resized(next.size()) == resized;
      if (fits && !gpu_.cache.find<Pyramid>(next, this)) batch.push_back(next);
    }

    const at::Tensor input = room_for(std::ssize(batch), resized);
    for (int i = 0; i < std::ssize(batch); ++i) resize(batch[i], Rect::of(batch[i].size()), resized, input[i]);
    const Pyramid pyramid = networks_.extract(input, resized);
    for (int i = 0; i < std::ssize(batch); ++i)
      gpu_.cache.add(batch[i], this, std::make_shared<Pyramid>(pyramid.slice(i)));
    for (const Photo& next : upcoming) {
      if (is_readable_ahead(next)) gpu::send_ahead(gpu_, next);
    }
  }

  Gpu& gpu_;
  RcnnSettings settings_;
  int label_count_;
  RcnnNetworks networks_;
  gpu::Proposer proposer_;
};

}  // namespace

std::shared_ptr<const Detector::Engine> Rcnn::on(Gpu& gpu) const {
  return std::make_shared<GpuRcnn>(gpu, settings_, networks_, facts.class_count + 1);
}

}  // namespace velours::model
