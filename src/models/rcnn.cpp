#include "models/rcnn.hpp"

#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>

#include "base/names.hpp"
#include "device/torch/arena_tensor.hpp"
#include "models/footprint.hpp"
#include "models/interface/tensors.hpp"

namespace velours::model {

Pyramid Pyramid::slice(int photo) const {
  Pyramid own = *this;
  for (auto* tensors : {&own.features.values, &own.proposal_scores}) {
    for (at::Tensor& tensor : *tensors) tensor = tensor.narrow(0, photo, 1);
  }
  return own;
}

std::vector<LevelScores> Pyramid::levels() const {
  std::vector<LevelScores> found(proposal_scores.size() / 2);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const at::Tensor& objectness = proposal_scores[i];
    found[i] = {{extent(objectness, 2), extent(objectness, 1)},
                values_of(objectness),
                values_of(proposal_scores[found.size() + i])};
  }
  return found;
}

PoolerMaps::PoolerMaps(const Pyramid& pyramid, const Pooler& pooler) : bins_(pooler.align.bins) {
  for (std::size_t i = 0; i < pyramid.features.values.size(); ++i) {
    if (!contains(pooler.feature_names, pyramid.features.names.at(i))) continue;
    const at::Tensor& map = storage_.emplace_back(pyramid.features.values[i]);
    // The file's own scales are None until the model has run in Python.
    const auto level = std::lround(std::log2(static_cast<double>(pyramid.padded.height) / extent(map, 1)));
    maps_.push_back({values_of(map).data(), {extent(map, 2), extent(map, 1)}, extent(map, 3), static_cast<int>(level)});
    if (maps_.back().channels != maps_.front().channels) throw Error("its feature maps differ in channels");
  }
  if (maps_.empty()) throw Error("its backbone gives none of the feature maps that its heads ask for");
}

at::Tensor PoolerMaps::room_for(std::size_t boxes, conv::Format format) const {
  const std::array<std::int64_t, 4> sizes{static_cast<std::int64_t>(boxes), bins_.height, bins_.width,
                                          maps_.front().channels};
  return storage_.front().is_cpu() ? arena_tensor(sizes, scalar_type(format))
                                   : at::empty(sizes, storage_.front().options());
}

RcnnNetworks::RcnnNetworks(const ModelFile& file, const NetworkOptions& options, const RcnnSettings& settings)
    : backbone_(file.network("backbone", options)), box_predictor_(file.network("roi_heads.box_predictor", options)) {
  NetworkOptions for_proposals = options;
  for_proposals.only_proposes = true;
  proposal_head_ = file.network("rpn.head", for_proposals);
  NetworkOptions for_bins = options;
  for_bins.input_size = settings.box_pooler.align.bins;
  box_head_ = file.network("roi_heads.box_head", for_bins);
  if (settings.mask_pooler) {
    mask_networks_ = {file.network("roi_heads.mask_head", options), file.network("roi_heads.mask_predictor", options)};
  }
}

RcnnNetworks RcnnNetworks::on(Gpu& gpu) const {
  RcnnNetworks moved = *this;
  for (auto* network : {&moved.backbone_, &moved.proposal_head_, &moved.box_head_, &moved.box_predictor_}) {
    *network = (*network)->on(gpu);
  }
  for (auto& network : moved.mask_networks_) network = network->on(gpu);
  return moved;
}

std::vector<std::shared_ptr<const Network>> RcnnNetworks::all() const {
  std::vector networks{backbone_, proposal_head_, box_head_, box_predictor_};
  networks.insert(networks.end(), mask_networks_.begin(), mask_networks_.end());
  return networks;
}

std::int64_t RcnnNetworks::weight_bytes() const {
  std::int64_t bytes = 0;
  for (const auto& network : all()) bytes += network->weight_bytes();
  return bytes;
}

bool RcnnNetworks::are_thread_invariant() const { return std::ranges::all_of(all(), &Network::is_thread_invariant); }

Pyramid RcnnNetworks::extract(const at::Tensor& photos, Size resized) const {
  Pyramid pyramid{resized, {extent(photos, 2), extent(photos, 1)}, backbone_->run({as_channels_first(photos)}), {}};
  if (pyramid.features.names.empty()) pyramid.features.names = {"0"};  // torchvision's name for a lone feature map
  pyramid.proposal_scores = proposal_head_->run(pyramid.features.values).values;
  for (auto* tensors : {&pyramid.features.values, &pyramid.proposal_scores}) {
    for (at::Tensor& tensor : *tensors) tensor = plain(to_channels_last(tensor));
  }
  return pyramid;
}

BoxPredictions RcnnNetworks::predict_boxes(const at::Tensor& pooled) const {
  const auto outputs = box_predictor_->run(box_head_->run({as_channels_first(pooled)}).values).values;
  return {plain(outputs.at(0)).softmax(1), plain(outputs.at(1))};
}

at::Tensor RcnnNetworks::predict_masks(const at::Tensor& pooled) const {
  std::vector values{as_channels_first(pooled)};
  for (const auto& network : mask_networks_) values = network->run(values).values;
  return plain(to_channels_last(values[0]));
}

Size warm_up_size(const InputTransform& transform) { return transform.fixed_size.value_or(Size{128, 128}); }

namespace {

/// The search of one photo on the CPU.
class Search {
 public:
  Search(const RcnnSettings& settings, const RcnnNetworks& networks, const Image& photo, Size resized)
      : settings_(settings), networks_(networks), photo_(photo.size()) {
    const Size padded = settings.transform.padded(resized);
    const at::Tensor input = arena_tensor({1, padded.height, padded.width, Image::channels}, at::kFloat);
    settings.transform.apply(photo, resized, input.mutable_data_ptr<float>());
    pyramid_ = networks.extract(input, resized);
  }

  /// Runs each head once on one box, notes what that took, and returns the number of labels.
  [[nodiscard]] int try_heads(Detector::Footprint& footprint) const {
    std::ignore = propose();
    const std::vector whole{ScoredBox{Box::of({0, 0, pyramid_.resized.width, pyramid_.resized.height})}};
    BoxPredictions boxes;
    footprint.bytes_per_box =
        peak_tensor_bytes([&] { boxes = networks_.predict_boxes(pool(settings_.box_pooler, whole)); });
    const int labels = extent(boxes.probabilities, 1);
    expect_finite(values_of(boxes.probabilities));
    if (extent(boxes.deltas, 1) != 4 * labels) throw Error("its box head gives no box for each class");
    if (const auto& pooler = settings_.mask_pooler) {
      at::Tensor masks;
      footprint.bytes_per_mask = peak_tensor_bytes([&] { masks = networks_.predict_masks(pool(*pooler, whole)); });
      if (extent(masks, 3) < labels) throw Error("its mask head has fewer classes than its box head");
    }
    return labels;
  }

  [[nodiscard]] Detections run(DetectionLimits limits, RcnnBatchSizes batch_sizes) const {
    const auto most = static_cast<std::size_t>(limits.max_objects);
    std::vector<ScoredBox> kept =
        box_nms(refine(propose(), limits.min_score, batch_sizes.boxes), settings_.max_iou, most + 1);
    const bool capped = kept.size() > most;
    if (capped) kept.pop_back();
    return {outline(kept, batch_sizes.masks), capped};
  }

 private:
  [[nodiscard]] at::Tensor pool(const Pooler& pooler, std::span<const ScoredBox> boxes,
                                conv::Format format = {}) const {
    const PoolerMaps levels(pyramid_, pooler);
    at::Tensor pooled = levels.room_for(boxes.size(), format);
    pooler.align.pool(levels.maps(), boxes, pooled.mutable_data_ptr(), format);
    return pooled;
  }

  [[nodiscard]] std::vector<ScoredBox> propose() const {
    for (const at::Tensor& scores : pyramid_.proposal_scores) expect_finite(values_of(scores));
    return settings_.proposer.propose(pyramid_.levels(), pyramid_.resized, pyramid_.padded);
  }

  /// A box for each proposal and class whose score is above `min_score`. The proposals come best first, and the rest
  /// are skipped after a round whose second half finds no new object.
  [[nodiscard]] std::vector<ScoredBox> refine(std::span<const ScoredBox> proposals, float min_score,
                                              std::size_t batch_size) const {
    if (!settings_.proposals_per_round) return refine_all(proposals, min_score, batch_size);
    std::vector<ScoredBox> candidates;
    for (const auto round : batches_of(proposals, *settings_.proposals_per_round)) {
      std::ranges::copy(refine_all(round.first(round.size() / 2), min_score, batch_size),
                        std::back_inserter(candidates));
      const std::size_t known = box_nms(candidates, settings_.max_iou, candidates.size()).size();
      std::ranges::copy(refine_all(round.subspan(round.size() / 2), min_score, batch_size),
                        std::back_inserter(candidates));
      if (box_nms(candidates, settings_.max_iou, known + 1).size() <= known) break;
    }
    return candidates;
  }

  [[nodiscard]] std::vector<ScoredBox> refine_all(std::span<const ScoredBox> proposals, float min_score,
                                                  std::size_t batch_size) const {
    std::vector<ScoredBox> candidates;
    for (const auto batch : batches_of(proposals, batch_size)) {
      const BoxPredictions predicted =
          networks_.predict_boxes(pool(settings_.box_pooler, batch, networks_.box_format()));
      const auto probabilities = values_of(predicted.probabilities);
      const auto deltas = values_of(predicted.deltas);
      expect_finite(probabilities);
      expect_finite(deltas);
      const ClassDecoder decode{
          batch.data(),        probabilities.data(), deltas.data(), extent(predicted.probabilities, 1),
          settings_.box_coder, pyramid_.resized,     min_score};
      for (std::ptrdiff_t index = 0; index < std::ssize(probabilities); ++index) {
        if (const ScoredBox box = decode(index); box.group != ScoredBox::rejected) candidates.push_back(box);
      }
    }
    return candidates;
  }

  [[nodiscard]] std::vector<Detection> outline(std::span<const ScoredBox> kept, std::size_t batch_size) const {
    std::vector<Detection> objects;
    for (const auto& [box, score, label] : kept)
      objects.push_back({label - 1, score, rescale(box, pyramid_.resized, photo_)});
    if (!settings_.mask_pooler) return objects;
    auto object = objects.begin();
    for (const auto batch : batches_of(kept, batch_size)) {
      const at::Tensor logits = networks_.predict_masks(pool(*settings_.mask_pooler, batch));
      for (int i = 0; i < std::ssize(batch); ++i, ++object) {
        const at::Tensor grid = plain(logits[i].select(2, batch[i].group)).sigmoid();
        expect_finite(values_of(grid));
        object->mask = paste_mask(values_of(grid), {extent(grid, 1), extent(grid, 0)}, object->box, photo_);
      }
    }
    return objects;
  }

  const RcnnSettings& settings_;
  const RcnnNetworks& networks_;
  Size photo_;
  Pyramid pyramid_;
};

}  // namespace

Rcnn::Rcnn(const ModelFile& file, const DetectorOptions& options)
    : settings_(read_rcnn_settings(file, options)),
      networks_(file, {.precision = options.precision, .consume = true, .calibration = options.calibration},
                settings_) {
  const c10::InferenceMode inference;
  const Size size = warm_up_size(settings_.transform);
  std::optional<Search> search;
  const std::int64_t bytes = peak_tensor_bytes([&] { search.emplace(settings_, networks_, black_pixel(), size); });
  Detector::Footprint footprint{
      .weight_bytes = networks_.weight_bytes(),
      .bytes_per_pixel = static_cast<double>(bytes) / static_cast<double>(settings_.transform.padded(size).area()),
      .proposals = settings_.proposer.limit,
      .transform = settings_.transform,
      .is_thread_invariant = networks_.are_thread_invariant()};
  const int labels = search->try_heads(footprint);
  facts = {file.card().classes, labels - 1,           /*has_background=*/true, settings_.limits,
           footprint,           file.card().pictures, file.card().accuracy,    file.card().trained_on};
}

Detections Rcnn::detect(const Query& query) const {
  const Size resized = settings_.transform.resized(query.region.size());
  return Search(settings_, networks_, query.photo.pixels().view(query.region), resized)
      .run(query.limits, query.batch_sizes);
}

}  // namespace velours::model
