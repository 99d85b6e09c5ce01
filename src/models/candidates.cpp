#include "models/candidates.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "models/interface/tensors.hpp"

namespace velours::model {
namespace {

[[noreturn]] void refuse(const Tensors& outputs, std::string_view expected) {
  std::vector<std::string> shapes;
  for (const at::Tensor& output : std::span(outputs.values).first(std::min<std::size_t>(outputs.values.size(), 6))) {
    shapes.push_back(fmt::format("[{}]", fmt::join(output.sizes(), ", ")));
  }
  throw WrongAnswer(fmt::format("its outputs have the shapes {}, not {}", fmt::join(shapes, ", "), expected));
}

/// A NaN reaches both extremes, in one pass where `isfinite` takes four.
void expect_finite_tensor(const at::Tensor& values) {
  if (values.numel() == 0) return;
  const auto [least, most] = values.aminmax();
  if (!at::stack({least, most}).isfinite().all().item<bool>()) throw_not_finite();
}

/// A row for each candidate, which may yet score too little, and the grids of their masks.
struct Table {
  at::Tensor rows;
  at::Tensor grids = {};
  std::int64_t offered = rows.size(0);  ///< With those that got no row.
};

at::Tensor named(const Tensors& outputs, std::string_view name) {
  const std::size_t place = index_of(outputs.names, name);
  return outputs.names.size() == outputs.values.size() && place < outputs.names.size() ? outputs.values[place]
                                                                                       : at::Tensor();
}

/// Without the leading sides of 1 that a batch or a single channel adds. Undefined if it has another shape.
at::Tensor with_dimensions(at::Tensor tensor, int dimensions) {
  for (const int side : {0, 1}) {
    const bool may_be_spare = side == 0 || dimensions == 3;
    if (may_be_spare && tensor.defined() && tensor.dim() > dimensions && tensor.size(side) == 1)
      tensor = tensor.squeeze(side);
  }
  return tensor.defined() && tensor.dim() == dimensions ? tensor : at::Tensor();
}

bool has_rows(const at::Tensor& tensor, const at::Tensor& boxes) {
  return tensor.defined() && tensor.size(0) == boxes.size(0);
}

bool are_grids(const at::Tensor& masks, const at::Tensor& boxes) {
  return has_rows(masks, boxes) && masks.size(1) > 0 && masks.size(2) > 0;
}

Table from_lists(const Tensors& outputs, bool has_masks) {
  const std::array names{"boxes", "scores", "labels", "masks"};
  const bool by_name =
      std::ranges::all_of(std::span(names).first(3), [&](const char* name) { return named(outputs, name).defined(); });
  const auto output = [&](std::size_t place, int dimensions) {
    if (by_name) return with_dimensions(named(outputs, names[place]), dimensions);
    return with_dimensions(place < outputs.values.size() ? outputs.values[place] : at::Tensor(), dimensions);
  };
  const auto [boxes, scores, labels, masks] = std::array{output(0, 2), output(1, 1), output(2, 1), output(3, 3)};
  const bool fits = boxes.defined() && boxes.size(1) == 4 && has_rows(scores, boxes) && has_rows(labels, boxes);
  if (!fits || (has_masks ? !are_grids(masks, boxes) : !by_name && outputs.values.size() > 3)) {
    refuse(outputs, has_masks ? "boxes [N, 4], scores [N], labels [N] and masks [N, height, width]"
                              : "boxes [N, 4], scores [N] and labels [N]");
  }
  // Labels in place of scores would look like an empty belt.
  if (!scores.is_floating_point() || plain(labels).frac().abs().gt(0).any().item<bool>())
    throw WrongAnswer(
        "its scores are whole numbers, or its labels are not; give boxes, scores and labels in that order");
  const at::Tensor places = at::arange(boxes.size(0), plain(scores).options());
  return {at::cat({plain(boxes), at::stack({plain(scores), plain(labels), places}, 1)}, 1), masks};
}

/// From x and y of the centre, width and height, which lie along `dimension`.
at::Tensor corners_of(const at::Tensor& boxes, int dimension) {
  const at::Tensor centres = boxes.narrow(dimension, 0, 2);
  const at::Tensor halves = boxes.narrow(dimension, 2, 2).div(2);
  return at::cat({centres.sub(halves), centres.add(halves)}, dimension);
}

/// The DETRs that score each class apart: RT-DETR and D-FINE as transformers names their outputs, and RF-DETR. Only the
/// pairs of a query and a class that score enough get a row.
Table from_queries(const Tensors& outputs, const DetectorCard& card, int class_count, Size input, float min_score) {
  const bool is_rf_detr = named(outputs, "dets").defined();
  const at::Tensor boxes = with_dimensions(named(outputs, is_rf_detr ? "dets" : "pred_boxes"), 2);
  const at::Tensor logits = with_dimensions(named(outputs, is_rf_detr ? "labels" : "logits"), 2);
  const at::Tensor masks = with_dimensions(named(outputs, is_rf_detr ? "masks" : "pred_masks"), 3);
  if (!boxes.defined() || boxes.size(1) != 4 || !has_rows(logits, boxes) ||
      (card.masks != DetectorCard::Masks::none && !are_grids(masks, boxes)))
    refuse(outputs, "those of an RT-DETR, D-FINE or RF-DETR");
  if (card.columns.empty() ? logits.size(1) != class_count
                           : card.columns.front() < 0 || card.columns.back() >= logits.size(1)) {
    throw WrongAnswer(fmt::format("it scores {}, and {} named; name each in its order{}",
                                  counted(logits.size(1), "class"),
                                  class_count == 1 ? "1 is" : fmt::format("{} are", class_count),
                                  is_rf_detr ? ", RF-DETR's spare one too, which its older releases have first"
                                             : ". A DETR with a softmax needs `python -m velours.export`"));
  }
  expect_finite_tensor(logits);
  expect_finite_tensor(boxes);

  const at::Tensor columns = card.columns.empty() ? at::arange(class_count, at::kLong) : at::tensor(card.columns);
  const at::Tensor scores = plain(logits).index_select(1, columns.to(logits.device())).sigmoid();
  const at::Tensor is_sure = scores.gt(min_score);
  const at::Tensor pairs = is_sure.nonzero();
  const at::Tensor corners = corners_of(plain(boxes).index_select(0, pairs.select(1, 0)), 1);
  corners.slice(1, 0, 4, 2).mul_(input.width);
  corners.slice(1, 1, 4, 2).mul_(input.height);
  return {at::cat({corners, scores.masked_select(is_sure).unsqueeze(1), plain(pairs.flip(1))}, 1), masks};
}

/// Each anchor counts for its best class alone. Only those that score enough get a row, as an argmax is slow.
at::Tensor from_columns(const at::Tensor& anchors, int class_count, bool has_centres, float min_score) {
  expect_finite_tensor(anchors);
  const at::Tensor is_sure = anchors.narrow(0, 4, class_count).amax(0).gt(min_score);
  const at::Tensor columns = anchors.index_select(1, is_sure.nonzero().squeeze(1));
  const auto [scores, labels] = columns.narrow(0, 4, class_count).max(0, /*keepdim=*/true);
  const at::Tensor corners = has_centres ? corners_of(columns, 0) : columns.narrow(0, 0, 4);
  return at::cat({corners, scores, plain(labels), columns.slice(0, 4 + class_count)}).t();
}

at::Tensor find_output(const Tensors& outputs, int dimensions) {
  const auto found = std::ranges::find(outputs.values, dimensions, &at::Tensor::dim);
  return found == outputs.values.end() || found->size(0) != 1 ? at::Tensor() : (*found)[0].to(at::kFloat);
}

Table from_yolo(const Tensors& outputs, const DetectorCard& card, int class_count, float min_score) {
  using Answer = DetectorCard::Answer;
  const bool has_masks = card.masks != DetectorCard::Masks::none;
  const at::Tensor table = find_output(outputs, 3);
  const at::Tensor prototypes = has_masks ? find_output(outputs, 4) : at::Tensor();
  const std::int64_t coefficients = prototypes.defined() ? prototypes.size(0) : 0;
  const bool is_table = table.defined() && prototypes.defined() == has_masks;
  // Older exports do not say that they are end to end.
  const bool by_rows =
      card.answer == Answer::yolo_end_to_end || (is_table && table.size(0) != 4 + class_count + coefficients);
  if (!is_table || (by_rows && table.size(1) != 6 + coefficients))
    refuse(outputs, "those of a YOLO model; Ultralytics' RT-DETR is not supported");
  if (by_rows) return {table, prototypes};
  return {from_columns(table, class_count, card.answer == Answer::yolo_centres, min_score), prototypes, table.size(1)};
}

}  // namespace

Candidates read_candidates(const Tensors& outputs, const DetectorCard& card, int class_count, Size input,
                           float min_score) {
  const bool has_queries = named(outputs, "dets").defined() || named(outputs, "pred_boxes").defined();
  const auto [all, grids, offered] = card.answer != DetectorCard::Answer::lists
                                         ? from_yolo(outputs, card, class_count, min_score)
                                     : has_queries ? from_queries(outputs, card, class_count, input, min_score)
                                                   : from_lists(outputs, card.masks != DetectorCard::Masks::none);
  expect_finite_tensor(all);
  const at::Tensor rows = all.index_select(0, all.select(1, 4).gt(min_score).nonzero().squeeze(1));
  return {rows.slice(1, 0, 6), rows.slice(1, 6), grids, offered};
}

}  // namespace velours::model
