#include "model/mask_rcnn.hpp"

#include <ATen/ops/empty.h>

#include "core/names.hpp"
#include "model/rcnn_settings.hpp"
#include "model/tensors.hpp"
#include "model/torch_call.hpp"

namespace velours::model {
namespace {

// The heads work in pieces of this many boxes, which bounds their memory.
constexpr std::size_t box_head_batch = 256;
constexpr std::size_t mask_head_batch = 16;

/// The backbone's answer for one photo.
struct Pyramid {
  Size resized;
  Size padded;
  Tensors features;  // channels-last
};

/// Pools boxes from the levels that one pooler names.
class PooledFeatures {
 public:
  PooledFeatures(const Pyramid& pyramid, const Pooler& pooler) : align_(pooler.align) {
    for (std::size_t i = 0; i < pyramid.features.values.size(); ++i) {
      if (!contains(pooler.feature_names, pyramid.features.names.at(i))) continue;
      const at::Tensor& map = storage_.emplace_back(plain(to_channels_last(pyramid.features.values[i])));
      // The file's own scales are None until the model has run in Python.
      const auto level = std::lround(std::log2(static_cast<double>(pyramid.padded.height) / extent(map, 1)));
      maps_.push_back(
          {map.const_data_ptr<float>(), {extent(map, 2), extent(map, 1)}, extent(map, 3), static_cast<int>(level)});
      if (maps_.back().channels != maps_.front().channels) throw Error("its feature maps differ in channels");
    }
    if (maps_.empty()) throw Error("its backbone gives none of the feature maps that its heads ask for");
  }

  at::Tensor operator()(std::span<const Box> boxes) const {
    const at::Tensor pooled =
        at::empty({std::ssize(boxes), align_.bins.height, align_.bins.width, maps_.front().channels}, at::kFloat);
    align_.pool(maps_, boxes, pooled.mutable_data_ptr<float>());
    return as_channels_first(pooled);
  }

 private:
  const RoiAlign& align_;
  std::vector<at::Tensor> storage_;
  std::vector<FeatureMap> maps_;
};

template <class T>
std::span<const T> piece(const std::vector<T>& items, std::size_t start, std::size_t most) {
  return std::span(items).subspan(start, std::min(most, items.size() - start));
}

Box rescale(Box box, Size from, Size to) {
  const float across = static_cast<float>(to.width) / static_cast<float>(from.width);
  const float down = static_cast<float>(to.height) / static_cast<float>(from.height);
  return {box.x0 * across, box.y0 * down, box.x1 * across, box.y1 * down};
}

}  // namespace

class MaskRcnn::Parts {
 public:
  Parts(const Script& script, const NetworkOptions& options)
      : card(script.card()),
        settings(read_rcnn_settings(script)),
        backbone_(script.network("backbone", options)),
        proposal_head_(script.network("rpn.head", options)),
        box_head_(script.network("roi_heads.box_head", options)),
        box_predictor_(script.network("roi_heads.box_predictor", options)),
        mask_head_(script.network("roi_heads.mask_head", options)),
        mask_predictor_(script.network("roi_heads.mask_predictor", options)) {}

  /// Runs each network once on a small black photo, and learns the number of labels.
  void warm_up() {
    const Size size = settings.transform.fixed_size.value_or(Size{128, 128});
    const Image black = Image::make({1, 1}, [](std::uint8_t* pixel) { std::fill_n(pixel, Image::channels, 0); });
    const Pyramid pyramid = extract(black, size);
    std::ignore = propose(pyramid);
    const std::vector whole{Box::of({0, 0, size.width, size.height})};
    const Tensors predicted = predict_boxes(PooledFeatures(pyramid, settings.box_pooler)(whole));
    label_count = extent(predicted.values.at(0), 1);
    std::ignore = finite_values(plain(predicted.values[0]));
    if (extent(predicted.values.at(1), 1) != 4 * label_count) throw Error("its box head gives no box for each class");
    const int mask_labels = extent(predict_masks(PooledFeatures(pyramid, settings.mask_pooler)(whole)), 1);
    if (mask_labels < label_count) throw Error("its mask head has fewer classes than its box head");
  }

  [[nodiscard]] Detections detect(const Image& photo, DetectionLimits limits) const {
    const Pyramid pyramid = extract(photo, settings.transform.resized(photo.size()));
    const auto most = static_cast<std::size_t>(limits.max_objects);
    std::vector<ScoredBox> kept =
        box_nms(refine(pyramid, propose(pyramid), limits.min_score), settings.max_iou, most + 1);
    const bool capped = kept.size() > most;
    if (capped) kept.pop_back();
    return {outline(pyramid, kept, photo.size()), capped};
  }

  ModelCard card;
  RcnnSettings settings;
  int label_count = 0;

 private:
  [[nodiscard]] Pyramid extract(const Image& photo, Size resized) const {
    const Size padded = settings.transform.padded(resized);
    const at::Tensor input = at::empty({1, padded.height, padded.width, Image::channels}, at::kFloat);
    settings.transform.apply(photo, resized, input.mutable_data_ptr<float>());
    Tensors features = backbone_({as_channels_first(input)});
    if (features.names.empty()) features.names = {"0"};  // torchvision's name for a lone feature map
    return {resized, padded, std::move(features)};
  }

  [[nodiscard]] std::vector<Box> propose(const Pyramid& pyramid) const {
    std::vector<at::Tensor> outputs = proposal_head_(pyramid.features.values).values;
    for (at::Tensor& output : outputs) output = plain(to_channels_last(output));
    // Every level's objectness comes first, then every level's deltas.
    std::vector<LevelScores> levels(outputs.size() / 2);
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const Size grid{extent(outputs[i], 2), extent(outputs[i], 1)};
      levels[i] = {grid, finite_values(outputs[i]), finite_values(outputs[levels.size() + i])};
    }
    return settings.proposer.propose(levels, pyramid.resized, pyramid.padded);
  }

  /// Class logits, and four deltas for each class.
  [[nodiscard]] Tensors predict_boxes(const at::Tensor& pooled) const {
    return box_predictor_(box_head_({pooled}).values);
  }

  /// A grid of logits for each class.
  [[nodiscard]] at::Tensor predict_masks(const at::Tensor& pooled) const {
    return mask_predictor_(mask_head_({pooled}).values).values[0];
  }

  /// A box for each proposal and class whose score is above `min_score`.
  [[nodiscard]] std::vector<ScoredBox> refine(const Pyramid& pyramid, const std::vector<Box>& proposals,
                                              float min_score) const {
    constexpr float min_side = 1e-2F;
    const PooledFeatures pool(pyramid, settings.box_pooler);
    std::vector<ScoredBox> candidates;
    for (std::size_t start = 0; start < proposals.size(); start += box_head_batch) {
      const auto batch = piece(proposals, start, box_head_batch);
      const Tensors predicted = predict_boxes(pool(batch));
      const at::Tensor probabilities = plain(predicted.values[0]).softmax(1);
      const at::Tensor regression = plain(predicted.values[1]);
      const auto scores = finite_values(probabilities);
      const auto deltas = finite_values(regression);
      for (std::size_t at = 0; at < scores.size(); ++at) {
        const auto label = static_cast<int>(at % label_count);
        if (label == 0 || scores[at] <= min_score) continue;
        const Box box = settings.box_coder.decode(batch[at / label_count], &deltas[4 * at], pyramid.resized);
        if (box.width() >= min_side && box.height() >= min_side) candidates.push_back({box, scores[at], label});
      }
    }
    return candidates;
  }

  [[nodiscard]] std::vector<Detection> outline(const Pyramid& pyramid, const std::vector<ScoredBox>& kept,
                                               Size photo) const {
    const PooledFeatures pool(pyramid, settings.mask_pooler);
    std::vector<Box> boxes(kept.size());
    std::ranges::transform(kept, boxes.begin(), &ScoredBox::box);
    std::vector<Detection> objects;
    for (std::size_t start = 0; start < boxes.size(); start += mask_head_batch) {
      const at::Tensor logits = predict_masks(pool(piece(boxes, start, mask_head_batch)));
      for (int i = 0; i < extent(logits, 0); ++i) {
        const auto& [small_box, score, label] = kept[start + i];
        const at::Tensor grid = plain(logits[i][label]).sigmoid();
        const Box box = rescale(small_box, pyramid.resized, photo);
        objects.push_back(
            {label, score, box, paste_mask(finite_values(grid), {extent(grid, 1), extent(grid, 0)}, box, photo)});
      }
    }
    return objects;
  }

  Network backbone_;
  Network proposal_head_;
  Network box_head_;
  Network box_predictor_;
  Network mask_head_;
  Network mask_predictor_;
};

MaskRcnn::MaskRcnn(const std::filesystem::path& file, Precision precision) {
  const auto parts = torch_call([&] { return std::make_shared<Parts>(Script(file), NetworkOptions{precision}); });
  inference_call([&] { parts->warm_up(); });
  parts_ = parts;
}

const ModelCard& MaskRcnn::card() const { return parts_->card; }

int MaskRcnn::label_count() const { return parts_->label_count; }

DetectionLimits MaskRcnn::own_limits() const { return parts_->settings.limits; }

Detections MaskRcnn::detect(const Image& photo, DetectionLimits limits) const {
  return inference_call([&] { return parts_->detect(photo, limits); });
}

}  // namespace velours::model
