#include "model/rcnn_settings.hpp"

#include <algorithm>

#include "velours/error.hpp"

namespace velours::model {
namespace {

template <std::size_t Count>
std::array<float, Count> floats(const Script& script, const std::string& path) {
  const std::vector<double> numbers = script.numbers(path);
  if (numbers.size() != Count) throw Error("its " + path + " should hold " + std::to_string(Count) + " numbers");
  std::array<float, Count> values{};
  std::ranges::transform(numbers, values.begin(), [](double number) { return static_cast<float>(number); });
  return values;
}

float real(const Script& script, const std::string& path) { return static_cast<float>(script.number(path)); }

int whole(const Script& script, const std::string& path) { return static_cast<int>(script.number(path)); }

InputTransform read_transform(const Script& script, std::optional<int> size) {
  InputTransform transform{
      .min_size = static_cast<int>(script.numbers("transform.min_size").back()),
      .max_size = whole(script, "transform.max_size"),
      .size_divisible = std::max(1, whole(script, "transform.size_divisible")),
      .normalise = Normaliser::of(floats<3>(script, "transform.image_mean"), floats<3>(script, "transform.image_std")),
  };
  if (size) {
    transform.min_size = transform.max_size = *size;
  } else if (script.has("transform.fixed_size")) {
    const auto [width, height] = floats<2>(script, "transform.fixed_size");
    transform.fixed_size = {static_cast<int>(width), static_cast<int>(height)};
  }
  return transform;
}

BoxCoder read_coder(const Script& script, const std::string& path) {
  const auto [x, y, width, height] = floats<4>(script, path + ".weights");
  return {{x, y, width, height}, real(script, path + ".bbox_xform_clip")};
}

Proposer read_proposer(const Script& script) {
  std::vector<std::vector<Box>> cell_anchors;
  for (const at::Tensor& level : script.tensors("rpn.anchor_generator.cell_anchors")) {
    const at::Tensor values = level.to(at::kFloat);
    const auto corners = values.accessor<float, 2>();
    auto& shapes = cell_anchors.emplace_back();
    for (int i = 0; i < corners.size(0); ++i) {
      shapes.push_back({corners[i][0], corners[i][1], corners[i][2], corners[i][3]});
    }
  }
  return {
      .cell_anchors = std::move(cell_anchors),
      .coder = read_coder(script, "rpn.box_coder"),
      .best_per_level = static_cast<std::size_t>(script.number("rpn._pre_nms_top_n.testing")),
      .limit = static_cast<std::size_t>(script.number("rpn._post_nms_top_n.testing")),
      .min_score = real(script, "rpn.score_thresh"),
      .min_side = real(script, "rpn.min_size"),
      .max_iou = script.number("rpn.nms_thresh"),
  };
}

Pooler read_pooler(const Script& script, const std::string& path) {
  const auto [rows, columns] = floats<2>(script, path + ".output_size");
  return {script.texts(path + ".featmap_names"),
          {.bins = {static_cast<int>(columns), static_cast<int>(rows)},
           .sampling_ratio = whole(script, path + ".sampling_ratio"),
           .canonical_scale = real(script, path + ".canonical_scale"),
           .canonical_level = real(script, path + ".canonical_level")}};
}

}  // namespace

RcnnSettings read_rcnn_settings(const Script& script, const DetectorOptions& options) {
  if (options.masks && !script.has("roi_heads.mask_head")) throw Error(gives_no_masks);
  return {
      .transform = read_transform(script, options.size),
      .proposer = read_proposer(script),
      .box_pooler = read_pooler(script, "roi_heads.box_roi_pool"),
      .mask_pooler = options.masks ? std::optional(read_pooler(script, "roi_heads.mask_roi_pool")) : std::nullopt,
      .box_coder = read_coder(script, "roi_heads.box_coder"),
      .max_iou = options.nms_iou.value_or(script.number("roi_heads.nms_thresh")),
      .limits = {real(script, "roi_heads.score_thresh"), whole(script, "roi_heads.detections_per_img")},
  };
}

}  // namespace velours::model
