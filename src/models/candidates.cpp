#include "models/candidates.hpp"

#include <ATen/ops/cat.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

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

at::Tensor from_lists(const Tensors& outputs) {
  const auto& lists = outputs.values;
  const bool fits = lists.size() == 3 && lists[0].dim() == 2 && lists[0].size(1) == 4 && lists[1].dim() == 1 &&
                    lists[1].size(0) == lists[0].size(0) && lists[2].sizes() == lists[1].sizes();
  if (!fits) refuse(outputs, "boxes [N, 4], scores [N] and labels [N]");
  return at::cat({plain(lists[0]), plain(lists[1]).unsqueeze(1), plain(lists[2]).unsqueeze(1)}, 1);
}

/// Each anchor counts for its best class alone.
at::Tensor from_columns(const at::Tensor& columns, int class_count, bool has_centres) {
  const auto [scores, labels] = columns.narrow(0, 4, class_count).max(0, /*keepdim=*/true);
  at::Tensor corners = columns.narrow(0, 0, 4);
  if (has_centres) {
    const at::Tensor centres = columns.narrow(0, 0, 2);
    const at::Tensor halves = columns.narrow(0, 2, 2).div(2);
    corners = at::cat({centres.sub(halves), centres.add(halves)});
  }
  return at::cat({corners, scores, plain(labels), columns.slice(0, 4 + class_count)}).t();
}

at::Tensor find_output(const Tensors& outputs, int dimensions) {
  const auto found = std::ranges::find(outputs.values, dimensions, &at::Tensor::dim);
  return found == outputs.values.end() || found->size(0) != 1 ? at::Tensor() : (*found)[0].to(at::kFloat);
}

}  // namespace

Candidates read_candidates(const Tensors& outputs, const DetectorCard& card, int class_count, float min_score) {
  using Answer = DetectorCard::Answer;
  at::Tensor rows;
  at::Tensor prototypes;
  if (card.answer == Answer::lists) {
    rows = from_lists(outputs);
  } else {
    const at::Tensor table = find_output(outputs, 3);
    if (card.has_masks) prototypes = find_output(outputs, 4);
    const std::int64_t coefficients = prototypes.defined() ? prototypes.size(0) : 0;
    const bool is_table = table.defined() && prototypes.defined() == card.has_masks;
    // Older exports do not say that they are end to end.
    const bool by_rows =
        card.answer == Answer::yolo_end_to_end || (is_table && table.size(0) != 4 + class_count + coefficients);
    if (!is_table || (by_rows && table.size(1) != 6 + coefficients))
      refuse(outputs, "those of a YOLO model; RT-DETR is not supported");
    rows = by_rows ? table : from_columns(table, class_count, card.answer == Answer::yolo_centres);
  }
  if (!rows.isfinite().all().item<bool>()) throw_not_finite();
  const std::int64_t offered = rows.size(0);
  rows = rows.index_select(0, rows.select(1, 4).gt(min_score).nonzero().squeeze(1));
  return {rows.slice(1, 0, 6), rows.slice(1, 6), prototypes, offered};
}

}  // namespace velours::model
