#include <algorithm>

#include "handles.hpp"

using namespace velours;
using namespace velours::capi;

namespace {

// Runs and points are lent as they lie.
static_assert(sizeof(velours_run) == sizeof(Run) && offsetof(velours_run, y) == offsetof(Run, y) &&
              offsetof(velours_run, x1) == offsetof(Run, x1));
static_assert(sizeof(Point) == 2 * sizeof(double) && offsetof(Point, x) == 0);

velours_mask_view describe(const Mask& mask) {
  const auto [x0, y0, x1, y1] = mask.bounds();
  return {mask.size().width,  mask.size().height, reinterpret_cast<const velours_run*>(mask.runs().data()),
          mask.runs().size(), mask.area(),        {x0, y0, x1, y1}};
}

velours_status give_mask(velours_mask** out, const auto& make) {
  return guarded_arguments([&] { give(out, make); });
}

/// Throws for a size that no mask can have.
std::size_t cells(int32_t width, int32_t height) { return Mask({width, height}).size().area(); }

std::vector<Mask> masks_of(const velours_mask* const* handles, size_t count) {
  return converted(array(handles, count, "masks"), [](const velours_mask* mask) { return need(mask, "a mask").mask; });
}

template <class T>
const T& made_once(const velours_mask& handle, std::optional<T>& form, const auto& make) {
  const std::scoped_lock lock(handle.mutex);
  if (!form) form = make(handle.mask);
  return *form;
}

}  // namespace

velours_mask::velours_mask(Mask held) : mask(std::move(held)), view(describe(mask)) {}

velours_status velours_mask_from_runs(int32_t width, int32_t height, const velours_run* runs, size_t count,
                                      velours_mask** mask) {
  return give_mask(mask, [&] {
    const auto convert = [](velours_run run) { return Run{run.y, run.x0, run.x1}; };
    return Mask::from_runs({width, height}, converted(array(runs, count, "runs"), convert));
  });
}

velours_status velours_mask_from_bitmap(int32_t width, int32_t height, const uint8_t* bitmap, velours_mask** mask) {
  return give_mask(mask,
                   [&] { return Mask::from_bitmap({width, height}, array(bitmap, cells(width, height), "bitmap")); });
}

velours_status velours_mask_from_coco_string(int32_t width, int32_t height, const char* text, velours_mask** mask) {
  return give_mask(mask, [&] { return from_coco_string({width, height}, &need(text, "text")); });
}

velours_status velours_mask_from_coco_counts(int32_t width, int32_t height, const uint32_t* counts, size_t count,
                                             velours_mask** mask) {
  return give_mask(mask, [&] { return from_coco_counts({width, height}, array(counts, count, "counts")); });
}

velours_status velours_mask_from_polygons(int32_t width, int32_t height, const velours_polygon* polygons, size_t count,
                                          velours_mask** mask) {
  return give_mask(mask, [&] {
    const auto convert = [](velours_polygon polygon) {
      const auto points = array(reinterpret_cast<const Point*>(polygon.xy), polygon.point_count, "xy");
      return Polygon(points.begin(), points.end());
    };
    return from_coco_polygons({width, height}, converted(array(polygons, count, "polygons"), convert));
  });
}

velours_status velours_mask_paste(int32_t width, int32_t height, const float* grid, int32_t grid_width,
                                  int32_t grid_height, const velours_box* box, float threshold, velours_mask** mask) {
  return give_mask(mask, [&] {
    const auto [x0, y0, x1, y1] = need(box, "box");
    return paste_mask(array(grid, cells(grid_width, grid_height), "grid"), {grid_width, grid_height}, {x0, y0, x1, y1},
                      {width, height}, threshold);
  });
}

velours_status velours_mask_share(const velours_mask* mask, velours_mask** same) {
  return give_mask(same, [&] { return need(mask, "mask").mask; });
}

velours_status velours_mask_read(const velours_mask* mask, const velours_mask_view** view) {
  return guarded([&] { need(view, "view") = &need(mask, "mask").view; });
}

velours_status velours_mask_coco_string(const velours_mask* mask, const char** text) {
  return guarded([&] {
    const velours_mask& handle = need(mask, "mask");
    need(text, "text") = made_once(handle, handle.coco_string, to_coco_string).c_str();
  });
}

velours_status velours_mask_coco_counts(const velours_mask* mask, const uint32_t** counts, size_t* count) {
  return guarded([&] {
    const velours_mask& handle = need(mask, "mask");
    lend(made_once(handle, handle.coco_counts, to_coco_counts), counts, count);
  });
}

velours_status velours_mask_polygons(const velours_mask* mask, const velours_polygon** polygons, size_t* count) {
  return guarded([&] {
    const velours_mask& handle = need(mask, "mask");
    const auto trace = [&](const Mask& pixels) {
      return converted(handle.arena.make<std::vector<Polygon>>(to_coco_polygons(pixels)), [](const Polygon& polygon) {
        return velours_polygon{reinterpret_cast<const double*>(polygon.data()), polygon.size()};
      });
    };
    lend(made_once(handle, handle.polygons, trace), polygons, count);
  });
}

velours_status velours_mask_intersect(const velours_mask* a, const velours_mask* b, velours_mask** result) {
  return give_mask(result, [&] { return intersect(need(a, "a").mask, need(b, "b").mask); });
}

velours_status velours_mask_unite(const velours_mask* a, const velours_mask* b, velours_mask** result) {
  return give_mask(result, [&] { return unite(need(a, "a").mask, need(b, "b").mask); });
}

velours_status velours_mask_subtract(const velours_mask* a, const velours_mask* b, velours_mask** result) {
  return give_mask(result, [&] { return subtract(need(a, "a").mask, need(b, "b").mask); });
}

velours_status velours_mask_complement(const velours_mask* mask, velours_mask** result) {
  return give_mask(result, [&] { return complement(need(mask, "mask").mask); });
}

velours_status velours_mask_iou_matrix(const velours_mask* const* rows, size_t row_count,
                                       const velours_mask* const* columns, size_t column_count, double* ious) {
  return guarded_arguments([&] {
    const std::vector<double> matrix = iou_matrix(masks_of(rows, row_count), masks_of(columns, column_count));
    std::ranges::copy(matrix, array(ious, matrix.size(), "ious").begin());
  });
}

velours_status velours_mask_priority_nms(const velours_mask* const* masks, const int32_t* ranks, const float* scores,
                                         size_t count, double max_iou, int64_t min_area, velours_mask** kept) {
  return guarded_arguments([&] {
    const auto out = array(kept, count, "kept");
    std::vector<NmsCandidate> candidates;
    for (Mask& mask : masks_of(masks, count)) {
      const std::size_t i = candidates.size();
      candidates.push_back({std::move(mask), array(ranks, count, "ranks")[i], array(scores, count, "scores")[i]});
    }
    std::vector<std::unique_ptr<velours_mask>> made(count);
    for (auto& [index, owned] : priority_nms(candidates, max_iou, min_area)) {
      made[index] = std::make_unique<velours_mask>(std::move(owned));
    }
    std::ranges::transform(made, out.begin(), [](auto& handle) { return handle.release(); });
  });
}
