#include "models/one_stage_masks.hpp"

#include <ATen/ops/cat.h>

#include "mask/grid_window.hpp"
#include "models/interface/tensors.hpp"

namespace velours::model {
namespace {

/// Only the prototypes' cells under the box are summed.
void add_from_prototypes(std::vector<Detection>& objects, std::span<const std::size_t> rows,
                         const Candidates& candidates, const Placement& placement, Gpu* gpu) {
  const at::Tensor& prototypes = candidates.grids;
  const Rect all = placement.cells_in({extent(prototypes, 2), extent(prototypes, 1)});
  std::vector<mask::GridWindow> windows;
  std::vector<at::Tensor> sums;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const Rect cells = windows.emplace_back(all.size(), placement.photo, mask::nearest_pixels(objects[i].box)).cells;
    const at::Tensor under =
        prototypes.narrow(1, all.y0 + cells.y0, cells.height()).narrow(2, all.x0 + cells.x0, cells.width());
    sums.push_back(under.mul(candidates.extras[static_cast<std::int64_t>(rows[i])].view({-1, 1, 1})).sum(0).flatten());
  }
  const std::vector<float> logits = on_host(gpu, at::cat(sums));
  expect_finite(logits);
  for (std::size_t i = 0, first = 0; i < objects.size(); first += sums[i++].numel()) {
    objects[i].mask = windows[i].pixels_above_zero(std::span(logits).subspan(first, sums[i].numel()));
  }
}

}  // namespace

void add_masks(std::vector<Detection>& objects, std::span<const std::size_t> rows, const Candidates& candidates,
               DetectorCard::Masks kind, const Placement& placement, Gpu* gpu) {
  if (objects.empty()) return;
  if (kind == DetectorCard::Masks::prototypes) return add_from_prototypes(objects, rows, candidates, placement, gpu);
  const std::vector<float> places = on_host(gpu, candidates.extras);
  const Size grid{extent(candidates.grids, 2), extent(candidates.grids, 1)};
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const std::vector<float> values = on_host(gpu, candidates.grids[std::lround(places[rows[i]])]);
    expect_finite(values);
    const auto [least, most] = std::ranges::minmax(values);
    const bool are_probabilities = least >= 0 && most <= 1;
    if (kind == DetectorCard::Masks::whole_input) {
      if (are_probabilities && most > 0)
        throw WrongAnswer("it gave a mask with only values from 0 to 1; masks that cover the input are logits");
      objects[i].mask = mask::pixels_above_zero(values, grid, placement.stretched(Box::of(Rect::of(placement.input))),
                                                placement.photo);
      continue;
    }
    if (!are_probabilities)
      throw WrongAnswer("it gave a mask with values outside 0 to 1; masks in a box are probabilities");
    // The grid fills the box as the network gave it, before it was cut to the photo.
    const std::vector<float> box = on_host(gpu, candidates.rows[static_cast<std::int64_t>(rows[i])]);
    objects[i].mask = paste_mask(values, grid, placement.stretched({box[0], box[1], box[2], box[3]}), placement.photo);
  }
}

}  // namespace velours::model
