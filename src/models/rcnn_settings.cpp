#include "models/rcnn_settings.hpp"

#include <algorithm>

#include "velours/error.hpp"

namespace velours::model {
namespace {

template <std::size_t Count>
std::array<float, Count> floats(const ModelFile& file, const std::string& path) {
  const std::vector<double> numbers = file.numbers(path);
  if (numbers.size() != Count) throw Error("its " + path + " should hold " + std::to_string(Count) + " numbers");
  std::array<float, Count> values{};
  std::ranges::transform(numbers, values.begin(), [](double number) { return static_cast<float>(number); });
  return values;
}

float real(const ModelFile& file, const std::string& path) { return static_cast<float>(file.number(path)); }

int whole(const ModelFile& file, const std::string& path) { return static_cast<int>(file.number(path)); }

InputTransform read_transform(const ModelFile& file, std::optional<int> size) {
  InputTransform transform{
      .min_size = static_cast<int>(file.numbers("transform.min_size").back()),
      .max_size = whole(file, "transform.max_size"),
      .size_divisible = std::max(1, whole(file, "transform.size_divisible")),
      .normalise = Normaliser::of(floats<3>(file, "transform.image_mean"), floats<3>(file, "transform.image_std")),
  };
  if (size) {
    transform.min_size = transform.max_size = *size;
  } else if (file.has("transform.fixed_size")) {
    const auto [width, height] = floats<2>(file, "transform.fixed_size");
    if (width < 1 || height < 1) throw Error("its fixed_size has a side of less than one pixel");
    transform.fixed_size = {static_cast<int>(width), static_cast<int>(height)};
  }
  return transform;
}

BoxCoder read_coder(const ModelFile& file, const std::string& path) {
  const auto [x, y, width, height] = floats<4>(file, path + ".weights");
  return {{x, y, width, height}, real(file, path + ".bbox_xform_clip")};
}

Proposer read_proposer(const ModelFile& file) {
  std::vector<std::vector<Box>> cell_anchors;
  for (const at::Tensor& level : file.tensors("rpn.anchor_generator.cell_anchors")) {
    const at::Tensor values = level.to(at::kFloat);
    const auto corners = values.accessor<float, 2>();
    auto& shapes = cell_anchors.emplace_back();
    for (int i = 0; i < corners.size(0); ++i) {
      shapes.push_back({corners[i][0], corners[i][1], corners[i][2], corners[i][3]});
    }
  }
  return {
      .cell_anchors = std::move(cell_anchors),
      .coder = read_coder(file, "rpn.box_coder"),
      .best_per_level = static_cast<std::size_t>(file.number("rpn._pre_nms_top_n.testing")),
      .limit = static_cast<std::size_t>(file.number("rpn._post_nms_top_n.testing")),
      .min_score = real(file, "rpn.score_thresh"),
      .min_side = real(file, "rpn.min_size"),
      .max_iou = file.number("rpn.nms_thresh"),
  };
}

Pooler read_pooler(const ModelFile& file, const std::string& path) {
  const auto [rows, columns] = floats<2>(file, path + ".output_size");
  return {file.texts(path + ".featmap_names"),
          {.bins = {static_cast<int>(columns), static_cast<int>(rows)},
           .sampling_ratio = whole(file, path + ".sampling_ratio"),
           .canonical_scale = real(file, path + ".canonical_scale"),
           .canonical_level = real(file, path + ".canonical_level")}};
}

}  // namespace

RcnnSettings read_rcnn_settings(const ModelFile& file, const DetectorOptions& options) {
  if (options.masks && !file.has("roi_heads.mask_head")) throw Error(gives_no_masks);
  return {
      .transform = read_transform(file, options.size),
      .proposer = read_proposer(file),
      .box_pooler = read_pooler(file, "roi_heads.box_roi_pool"),
      .mask_pooler = options.masks ? std::optional(read_pooler(file, "roi_heads.mask_roi_pool")) : std::nullopt,
      .box_coder = read_coder(file, "roi_heads.box_coder"),
      .max_iou = options.nms_iou.value_or(file.number("roi_heads.nms_thresh")),
      .limits = {real(file, "roi_heads.score_thresh"), whole(file, "roi_heads.detections_per_img")},
      .proposals_per_round = options.proposals,
  };
}

}  // namespace velours::model
