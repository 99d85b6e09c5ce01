// What a Faster or Mask R-CNN is made of, on the CPU and on a GPU.
#pragma once

#include "models/rcnn_settings.hpp"

namespace velours::model {

/// The backbone's and the proposal head's answers for photos of one size.
struct Pyramid {
  Size resized;
  Size padded;
  Tensors features;
  std::vector<at::Tensor> proposal_scores;  ///< Every level's objectness, then every level's deltas.

  /// Of one photo, without a copy.
  [[nodiscard]] Pyramid slice(int photo) const;
  /// Of a pyramid of one photo, and valid as long as it is.
  [[nodiscard]] std::vector<LevelScores> levels() const;
};

/// The levels of one photo's pyramid that a pooler names.
class PoolerMaps {
 public:
  PoolerMaps(const Pyramid& pyramid, const Pooler& pooler);

  [[nodiscard]] const std::vector<FeatureMap>& maps() const { return maps_; }
  /// Where the features of so many boxes go, by row, then column, then channel.
  [[nodiscard]] at::Tensor room_for(std::size_t boxes, conv::Format format = {}) const;

 private:
  Size bins_;
  std::vector<at::Tensor> storage_;
  std::vector<FeatureMap> maps_;
};

struct BoxPredictions {
  at::Tensor probabilities;
  at::Tensor deltas;  ///< Four for each class.
};

/// Inputs and outputs are float32 with the channels last, whatever the precision.
class RcnnNetworks {
 public:
  RcnnNetworks(const ModelFile& file, const NetworkOptions& options, const RcnnSettings& settings);

  [[nodiscard]] RcnnNetworks on(Gpu& gpu) const;
  [[nodiscard]] std::int64_t weight_bytes() const;
  [[nodiscard]] bool are_thread_invariant() const;

  [[nodiscard]] Pyramid extract(const at::Tensor& photos, Size resized) const;
  [[nodiscard]] BoxPredictions predict_boxes(const at::Tensor& pooled) const;
  [[nodiscard]] conv::Format box_format() const { return box_head_->input_format(); }
  /// A logit for each class in each cell.
  [[nodiscard]] at::Tensor predict_masks(const at::Tensor& pooled) const;

 private:
  [[nodiscard]] std::vector<std::shared_ptr<const Network>> all() const;

  std::shared_ptr<const Network> backbone_;
  std::shared_ptr<const Network> proposal_head_;
  std::shared_ptr<const Network> box_head_;
  std::shared_ptr<const Network> box_predictor_;
  std::vector<std::shared_ptr<const Network>> mask_networks_;  // the head and the predictor, or none
};

/// A scripted torchvision R-CNN, of which only the networks and the settings are used. Its own `forward` would build a
/// photo-sized bitmap for each object.
class Rcnn : public Detector::HostEngine {
 public:
  Rcnn(const ModelFile& file, const DetectorOptions& options);

  [[nodiscard]] Detections detect(const Query& query) const override;
  /// The masks that the copy gives stay on the GPU.
  [[nodiscard]] std::shared_ptr<const Engine> on(Gpu& gpu) const override;

 private:
  RcnnSettings settings_;
  RcnnNetworks networks_;
};

/// A small photo that the model can take, on which each network runs once before the first real one.
Size warm_up_size(const InputTransform& transform);

}  // namespace velours::model
