#include "device/gpu/masks.hpp"

#include <utility>

#include "device/gpu/band_table.hpp"
#include "device/gpu/kernels/kernel.hpp"
#include "device/gpu/run_block.hpp"
#include "mask/overlap.hpp"
#include "mask/priority_order.hpp"
#include "mask/sizes.hpp"

namespace velours::gpu {
namespace {

/// Count, scan, write: one mask for each item of `table`.
template <class Source>
std::vector<Mask> make_masks(Gpu& gpu, const Source& source, BandTable table, Size photo) {
  mask::require_valid_size(photo);
  std::vector masks(table.items(), Mask(photo));
  if (table.threads() == 0) return masks;

  const Bands rows = table.upload_to(gpu);
  const Array<std::int64_t> starts(gpu, table.threads());
  const auto measuring = upload(gpu, std::vector<Measures>(table.items()));
  launch(gpu, CountRuns<Source>{source, rows, starts.data(), measuring.data()}, table.threads());
  gpu.scan(starts.data(), table.threads());
  const std::vector<Measures> measures = download(gpu, measuring);

  std::size_t total = 0;
  for (const Measures& each : measures) total += each.runs;
  if (total == 0) return masks;
  const Array<Run> runs(gpu, total);
  launch(gpu, WriteRuns<Source>{source, rows, starts.data(), runs.data()}, table.threads());

  mask::Remote place{std::make_shared<RunBlock>(gpu, runs)};
  for (std::size_t i = 0; i < masks.size(); ++i) {
    place.first += std::exchange(place.count, measures[i].runs);
    if (place.count > 0) masks[i] = place.as_mask(photo, measures[i].area, measures[i].bounds);
  }
  return masks;
}

struct Overlap {
  std::size_t a = 0;
  std::size_t b = 0;
  std::int64_t area = 0;
};

/// Measures the pairs of masks whose bounds meet.
class Overlaps {
 public:
  Overlaps(std::span<const Mask> masks, const MaskViews& views) : masks_(masks), views_(views) {}

  void consider(std::size_t a, std::size_t b) {
    const Rect window = mask::common_part(masks_[a].bounds(), masks_[b].bounds());
    if (window.empty()) return;
    found_.push_back({a, b});
    pairs_.push_back({views_[a], views_[b]});
    table_.add(window.y0, window.y1);
  }

  /// In the order in which they were considered.
  std::vector<Overlap> measure(Gpu& gpu) {
    const auto pairs = upload(gpu, pairs_);
    const auto summing = Array<std::int64_t>::zeros(gpu, pairs_.size());
    launch(gpu, SumOverlaps{pairs.data(), table_.upload_to(gpu), summing.data()}, table_.threads());
    const std::vector<std::int64_t> areas = download(gpu, summing);
    for (std::size_t i = 0; i < areas.size(); ++i) found_[i].area = areas[i];
    return found_;
  }

  [[nodiscard]] double iou(const Overlap& overlap) const {
    return mask::iou_of(overlap.area, masks_[overlap.a].area(), masks_[overlap.b].area());
  }

 private:
  std::span<const Mask> masks_;
  const MaskViews& views_;
  std::vector<Overlap> found_;
  std::vector<SumOverlaps::Pair> pairs_;
  BandTable table_;
};

}  // namespace

bool holds(const Gpu& gpu, const Mask& mask) { return RunBlock::find(gpu, mask).size() > 0; }

std::vector<Mask> paste_masks(Gpu& gpu, const float* grids, Size grid_size, std::span<const Box> boxes, Size photo,
                              float threshold) {
  std::vector<PastedRows::Axes> axes;
  BandTable table;
  for (const Box& box : boxes) {
    const mask::PasteAxis across = mask::paste_axis(box.x0, box.x1, grid_size.width, photo.width);
    const mask::PasteAxis down = mask::paste_axis(box.y0, box.y1, grid_size.height, photo.height);
    axes.push_back({across, down});
    table.add(down.begin, across.begin == across.end ? down.begin : down.end);
  }
  const auto uploaded = upload(gpu, axes);
  return make_masks(gpu, PastedRows{grids, uploaded.data(), threshold}, std::move(table), photo);
}

std::vector<Mask> masks_from_bitmaps(Gpu& gpu, const std::uint8_t* bitmaps, Size size, std::size_t count) {
  BandTable table;
  while (table.items() < count) table.add(0, size.height);
  return make_masks(gpu, BitmapRows{bitmaps, size}, std::move(table), size);
}

std::vector<double> iou_matrix(Gpu& gpu, std::span<const Mask> rows, std::span<const Mask> columns) {
  std::vector<Mask> masks(rows.begin(), rows.end());
  masks.insert(masks.end(), columns.begin(), columns.end());
  for (const Mask& each : masks) mask::require_same_size(masks.front().size(), each.size());
  const MaskViews views(gpu, masks);
  Overlaps overlaps(masks, views);
  for (std::size_t a = 0; a < rows.size(); ++a) {
    for (std::size_t b = rows.size(); b < masks.size(); ++b) overlaps.consider(a, b);
  }
  std::vector<double> matrix(rows.size() * columns.size());
  for (const Overlap& pair : overlaps.measure(gpu)) {
    matrix[pair.a * columns.size() + pair.b - rows.size()] = overlaps.iou(pair);
  }
  return matrix;
}

std::vector<NmsSurvivor> priority_nms(Gpu& gpu, std::span<const NmsCandidate> candidates, double max_iou,
                                      std::int64_t min_area) {
  if (candidates.empty()) return {};
  const std::vector<std::size_t> order = mask::priority_order(candidates);
  std::vector<Mask> masks(order.size());
  std::ranges::transform(order, masks.begin(), [&](std::size_t index) { return candidates[index].mask; });
  const MaskViews views(gpu, masks);

  Overlaps overlaps(masks, views);
  for (std::size_t later = 0; later < masks.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) overlaps.consider(later, earlier);
  }
  const std::vector<Overlap> pairs = overlaps.measure(gpu);
  std::vector kept(masks.size(), true);
  for (const Overlap& pair : pairs) {
    if (kept[pair.b] && overlaps.iou(pair) > max_iou) kept[pair.a] = false;
  }

  // A kept mask owns what no earlier kept one covers.
  std::vector<OwnedRows::Claim> claims;
  std::vector<MaskView> rivals;
  BandTable table;
  auto pair = pairs.begin();
  for (std::size_t i = 0; i < masks.size(); ++i) {
    const std::int64_t first_rival = std::ssize(rivals);
    for (; pair != pairs.end() && pair->a == i; ++pair) {
      if (kept[i] && kept[pair->b] && pair->area > 0) rivals.push_back(views[pair->b]);
    }
    claims.push_back({views[i], first_rival, std::ssize(rivals)});
    table.add(masks[i].bounds().y0, kept[i] ? masks[i].bounds().y1 : masks[i].bounds().y0);
  }
  const auto uploaded_claims = upload(gpu, claims);
  const auto uploaded_rivals = upload(gpu, rivals);
  const std::vector<Mask> owned =
      make_masks(gpu, OwnedRows{uploaded_claims.data(), uploaded_rivals.data()}, std::move(table), masks[0].size());

  std::vector<NmsSurvivor> survivors;
  for (std::size_t i = 0; i < masks.size(); ++i) {
    if (kept[i] && owned[i].area() >= min_area) survivors.push_back({order[i], owned[i]});
  }
  return survivors;
}

}  // namespace velours::gpu
