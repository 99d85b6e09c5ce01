#include "models/one_stage.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <fmt/format.h>

#include "base/frame.hpp"
#include "device/gpu/pixels.hpp"
#include "device/torch/torch_call.hpp"
#include "models/footprint.hpp"
#include "models/interface/tensors.hpp"
#include "models/one_stage_masks.hpp"
#include "models/resize_crops.hpp"
#include "ops/boxes.hpp"

namespace velours::model {
namespace {

using Resize = DetectorCard::Resize;

constexpr float letterbox_grey = 114;
constexpr double no_nms = 2;  // rounding can take an IoU past 1

/// The card's size with its long side changed. Throws Error, with the nearest size, if the network cannot take that.
Size size_for(const DetectorCard& card, int side) {
  if (card.resize == Resize::short_side) return {side, side};
  const auto [width, height] = card.size;
  if (side == std::max(width, height)) return card.size;
  if (card.stride == 0) {
    throw Error(fmt::format("it cannot take a size of {}; it was exported for {}×{} alone, so the nearest is {}", side,
                            width, height, std::max(width, height)));
  }
  const auto on_stride = [&](double length) {
    return std::max(1, static_cast<int>(std::lround(length / card.stride))) * card.stride;
  };
  if (side != on_stride(side)) {
    throw Error(fmt::format("it cannot take a size of {}, only multiples of {}; the nearest is {}", side, card.stride,
                            on_stride(side)));
  }
  const double scale = 1.0 * side / std::max(width, height);
  return {on_stride(width * scale), on_stride(height * scale)};
}

InputTransform transform_for(const ModelCard& card, std::optional<int> side) {
  const DetectorCard& own = *card.detector;
  const Size size = side ? size_for(own, *side) : own.size;
  InputTransform transform{
      .size_divisible = std::max(own.stride, 1),
      .normalise = Normaliser::of(card.mean.value_or(Rgb{0, 0, 0}), card.deviation.value_or(Rgb{1, 1, 1})),
      .rounding = own.rounding};
  if (own.resize == Resize::stretch) transform.fixed_size = size;
  if (own.resize == Resize::letterbox) transform.letterbox = size;
  if (own.resize == Resize::short_side)
    std::tie(transform.max_size, transform.min_size) = std::pair(size.width, size.height);
  return transform;
}

class OneStage : public Detector::HostEngine {
 public:
  OneStage(const ModelFile& file, const DetectorOptions& options)
      : card_(*file.card().detector),
        transform_(transform_for(file.card(), options.size)),
        masks_(options.masks),
        is_grey_(file.card().is_grey) {
    const std::vector<std::string>& classes = file.card().classes;
    if (options.nms_iou) card_.nms_iou = options.nms_iou;
    if (masks_ && card_.masks == DetectorCard::Masks::none) throw Error(gives_no_masks);
    if (classes.empty())
      throw Error(R"(it does not name its classes; list them as "classes" in its card, in the model's order)");
    if (options.precision == Precision::fp16)
      throw Error("it works out its boxes itself, which fp16 would move by pixels; use bf16, int8 or fp32");
    if (options.proposals) throw Error("it is no R-CNN, and has no proposals");
    facts = {.classes = classes,
             .class_count = static_cast<int>(classes.size()),
             .limits = card_.limits,
             .known_pictures = file.card().pictures,
             .accuracy = file.card().accuracy,
             .trained_on = file.card().trained_on};

    // Channels-last is faster, but a network that calls `view` on its feature maps cannot take it.
    const char* path = card_.answer == DetectorCard::Answer::yolo_corners ? "model" : "";
    NetworkOptions wanted{.precision = options.precision, .calibration = options.calibration, .makes_boxes = true};
    network_ = file.network(path, wanted);
    if (!succeeds([&] { measure(); })) {
      wanted.channels_last = false;
      network_ = file.network(path, wanted);
      layout_ = at::MemoryFormat::Contiguous;
      measure();
    }
    // A trace that picks its 300 best anchors fails on an input that has fewer.
    if (transform_.letterbox && card_.stride > 1 &&
        !succeeds([&] { try_on({transform_.letterbox->width, card_.stride}); })) {
      facts.footprint.transform.size_divisible = transform_.size_divisible = 1;
    }
  }

  [[nodiscard]] std::shared_ptr<const Engine> on(Gpu& gpu) const override {
    auto copy = std::make_shared<OneStage>(*this);
    copy->gpu_ = &gpu;
    copy->network_ = network_->on(gpu);
    copy->try_on(trial_sizes(transform_).front());
    return copy;
  }

  [[nodiscard]] Detections detect(const Query& query) const override {
    const Placement placement(transform_, query.region.size());
    const Candidates candidates = run(input_for(query, placement), query.limits.min_score);
    std::vector<ScoredBox> boxes = boxes_of(candidates);
    // torchvision's detectors cut boxes to the photo before their NMS, and Ultralytics' after.
    if (card_.answer == DetectorCard::Answer::lists) {
      for (ScoredBox& candidate : boxes) candidate.box = placement.cut(candidate.box);
    }

    const auto most = static_cast<std::size_t>(query.limits.max_objects);
    std::vector<std::size_t> kept = box_nms_indices(boxes, card_.nms_iou.value_or(no_nms), most + 1);
    const bool is_full = std::ssize(boxes) == candidates.offered && is_own_cap(candidates.offered);
    Detections found{.objects = {}, .capped = kept.size() > most || is_full};
    kept.resize(std::min(kept.size(), most));
    for (const std::size_t index : kept) {
      found.objects.push_back({boxes[index].group, boxes[index].score, placement.in_photo(boxes[index].box)});
    }
    if (masks_) add_masks(found.objects, kept, candidates, card_.masks, placement, gpu_);
    found.misplaced = std::erase_if(found.objects,
                                    [](const Detection& one) { return one.box.width() <= 0 || one.box.height() <= 0; });
    std::erase_if(found.objects, [&](const Detection& one) { return masks_ && one.mask.empty(); });
    if (gpu_ != nullptr && !query.upcoming.empty() && is_readable_ahead(query.upcoming.front())) {
      gpu::send_ahead(*gpu_, query.upcoming.front());
    }
    return found;
  }

 private:
  [[nodiscard]] at::TensorOptions floats() const { return gpu_ != nullptr ? floats_on(*gpu_) : at::dtype(at::kFloat); }

  /// Whether the network could not have given more rows than these, whatever the card and the step allow.
  [[nodiscard]] bool is_own_cap(std::int64_t rows) const {
    constexpr std::int64_t least_table = 20;  // fewer may be a network's design, such as one box for each class
    return card_.answer == DetectorCard::Answer::yolo_end_to_end || (rows == rows_on_blank_ && rows >= least_table) ||
           (!card_.nms_iou && rows >= card_.limits.max_objects);
  }

  /// A network that claims to take any shape shows it on two awkward ones.
  static std::vector<Size> trial_sizes(const InputTransform& transform) {
    if (transform.fixed_size) return {transform.padded(*transform.fixed_size)};
    if (transform.letterbox) return {transform.padded(*transform.letterbox)};
    return {transform.padded({411, 277}), transform.padded({131, 197})};
  }

  /// Gives the number of rows in its answer.
  std::int64_t try_on(Size size) const {  // NOLINT(modernize-use-nodiscard): most callers only want it to run
    const Candidates candidates = run(at::zeros({1, Image::channels, size.height, size.width}, floats()), 0);
    std::ignore = boxes_of(candidates);
    return candidates.offered;
  }

  void measure() {
    facts.footprint = {.weight_bytes = network_->weight_bytes(), .transform = transform_};
    for (const Size size : trial_sizes(transform_)) {
      try {
        const std::int64_t bytes =
            torch_call([&] { return peak_tensor_bytes([&] { rows_on_blank_ = try_on(size); }); });
        if (facts.footprint.bytes_per_pixel == 0)
          facts.footprint.bytes_per_pixel = static_cast<double>(bytes) / static_cast<double>(size.area());
      } catch (const OutOfMemory&) {
        throw;
      } catch (const WrongAnswer&) {
        throw;
      } catch (const Error& error) {
        if (layout_ == at::MemoryFormat::ChannelsLast) throw;
        throw Error(fmt::format("it fails on an input of {}×{} ({}){}", size.width, size.height, error.what(),
                                size_remedy(size)));
      }
    }
  }

  [[nodiscard]] std::string size_remedy(Size failed) const {
    for (const int stride : {8, 16, 32, 64, 128}) {
      const Size size = InputTransform{.size_divisible = stride}.padded(failed);
      if (size == failed || !succeeds([&] { try_on(size); })) continue;
      return fmt::format("; the nearest that it takes is {}×{}, so set \"stride\" in its {} to {} or more", size.width,
                         size.height, card_file_name, stride);
    }
    return {};
  }

  [[nodiscard]] Candidates run(const at::Tensor& input, float min_score) const {
    const c10::InferenceMode inference;
    const Tensors outputs = network_->run({(is_grey_ ? as_grey(input) : input).contiguous(layout_)});
    return read_candidates(outputs, card_, facts.class_count, {extent(input, 3), extent(input, 2)}, min_score);
  }

  /// `pixels` is 1×H×W×C.
  void resize_into(const at::Tensor& pixels, const Query& query) const {
    const Size size{extent(pixels, 2), extent(pixels, 1)};
    const InputTransform unpadded{.normalise = transform_.normalise};
    if (card_.antialias) {
      const std::array whole{Crop{0, "", query.region}};
      pixels.copy_(to_channels_last(resize_crops(gpu_, query.photo, whole, size, transform_.normalise)));
    } else if (!pixels.is_contiguous()) {
      const at::Tensor apart = at::empty(pixels.sizes(), floats());
      resize_into(apart, query);
      pixels.copy_(apart);
    } else if (gpu_ != nullptr) {
      gpu::resize_photo(*gpu_, query.photo, query.region, unpadded, size, pixels.mutable_data_ptr<float>());
    } else {
      unpadded.apply(query.photo.pixels().view(query.region), size, pixels.mutable_data_ptr<float>());
    }
  }

  [[nodiscard]] at::Tensor input_for(const Query& query, const Placement& placement) const {
    const auto& [left, top, right, bottom] = placement.rect;
    const at::Tensor input = at::empty({1, placement.input.height, placement.input.width, Image::channels}, floats());
    for (const at::Tensor& margin :
         {input.slice(1, 0, top), input.slice(1, bottom), input.slice(2, 0, left), input.slice(2, right)}) {
      for (int c = 0; c < Image::channels; ++c)
        margin.select(3, c).fill_(placement.is_letterbox ? transform_.normalise(letterbox_grey, c) : 0);
    }
    resize_into(input.slice(1, top, bottom).slice(2, left, right), query);
    return as_channels_first(input);
  }

  [[nodiscard]] std::vector<ScoredBox> boxes_of(const Candidates& candidates) const {
    const std::vector<float> values = on_host(gpu_, candidates.rows);
    std::vector<ScoredBox> boxes;
    for (const auto row : batches_of<float>(values, candidates.rows.size(1))) {
      const float score = row[4];
      const float label = row[5];
      if (score > 1) throw WrongAnswer(fmt::format("it gave a score of {}; scores are probabilities", score));
      if (label < 0 || label >= static_cast<float>(facts.class_count) || label != std::floor(label)) {
        throw WrongAnswer(
            fmt::format("it gave the label {}, but its {} classes count from 0", label, facts.class_count));
      }
      boxes.push_back({{row[0], row[1], row[2], row[3]}, score, static_cast<int>(label)});
    }
    return boxes;
  }

  DetectorCard card_;
  InputTransform transform_;
  bool masks_;
  bool is_grey_;
  std::int64_t rows_on_blank_ = 0;
  std::shared_ptr<const Network> network_;
  at::MemoryFormat layout_ = at::MemoryFormat::ChannelsLast;
  Gpu* gpu_ = nullptr;
};

}  // namespace

std::shared_ptr<const Detector::HostEngine> load_one_stage(const ModelFile& file, const DetectorOptions& options) {
  return std::make_shared<OneStage>(file, options);
}

}  // namespace velours::model
