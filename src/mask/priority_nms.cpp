#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "mask/overlap.hpp"
#include "mask/priority_order.hpp"
#include "mask/sizes.hpp"
#include "velours/mask.hpp"

namespace velours {
namespace {

bool iou_exceeds(const mask::RowProfile& a, const mask::RowProfile& b, double limit) {
  const Rect window = mask::common_part(a.bounds(), b.bounds());
  if (window.empty()) return limit < 0;
  // Areas and bounds alone settle most pairs.
  const std::int64_t most_overlap = std::min({a.area(), b.area(), window.size().area()});
  return mask::iou_of(most_overlap, a.area(), b.area()) > limit &&
         mask::iou_of(a.overlap_area(b), a.area(), b.area()) > limit;
}

/// The pixels that have an owner, row by row, so that a claim costs the same however many masks came before it.
class OwnedPixels {
 public:
  explicit OwnedPixels(Size size) : rows_(size.height) {}

  /// Takes the pixels of `mask` that were still free, and returns them.
  Mask claim(const Mask& mask) {
    std::vector<Run> won;
    won.reserve(mask.runs().size());
    for (const Run& run : mask.runs()) claim(run, won);
    return Mask::from_runs(mask.size(), std::move(won));
  }

 private:
  struct Span {
    std::int32_t x0;
    std::int32_t x1;
  };

  void claim(Run run, std::vector<Run>& won) {
    std::vector<Span>& row = rows_[run.y];
    const auto first = std::ranges::lower_bound(row, run.x0, {}, &Span::x1);
    auto last = first;
    std::int32_t x = run.x0;
    for (; last != row.end() && last->x0 <= run.x1; ++last) {
      if (x < last->x0) won.push_back({run.y, x, last->x0});
      x = last->x1;
    }
    if (x < run.x1) won.push_back({run.y, x, run.x1});

    if (first == last) {
      row.insert(first, {run.x0, run.x1});
    } else {
      *first = {std::min(first->x0, run.x0), std::max(x, run.x1)};
      row.erase(first + 1, last);
    }
  }

  std::vector<std::vector<Span>> rows_;
};

}  // namespace

std::vector<std::size_t> mask::priority_order(std::span<const NmsCandidate> candidates) {
  for (const NmsCandidate& candidate : candidates) require_same_size(candidates[0].mask.size(), candidate.mask.size());
  std::vector<std::size_t> order(candidates.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, {}, [&](std::size_t index) {
    const NmsCandidate& candidate = candidates[index];
    const bool unscored = std::isnan(candidate.score);
    return std::tuple(candidate.rank, unscored, unscored ? 0 : -candidate.score, index);
  });
  return order;
}

std::vector<NmsSurvivor> priority_nms(std::span<const NmsCandidate> candidates, double max_iou, std::int64_t min_area) {
  if (candidates.empty()) return {};
  std::vector<mask::RowProfile> kept;
  OwnedPixels owned(candidates.front().mask.size());
  std::vector<NmsSurvivor> survivors;
  for (const std::size_t index : mask::priority_order(candidates)) {
    mask::RowProfile profile(candidates[index].mask);
    if (std::ranges::any_of(kept, [&](const auto& earlier) { return iou_exceeds(profile, earlier, max_iou); }))
      continue;
    kept.push_back(std::move(profile));
    Mask share = owned.claim(candidates[index].mask);
    if (share.area() >= min_area) survivors.push_back({index, std::move(share)});
  }
  return survivors;
}

}  // namespace velours
