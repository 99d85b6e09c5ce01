// Masks are made in two passes over (mask, row): one counts each row's runs, and after a scan the other writes them.
// A source of rows calls `emit(x0, x1)` for each run of a row, left to right, with none empty and no two touching.
#pragma once

#include <climits>

#include "device/gpu/kernels/atomic.hpp"
#include "device/gpu/kernels/rows.hpp"
#include "mask/paste_row.hpp"

namespace velours::gpu {

struct PastedRows {
  struct Axes {
    mask::PasteAxis across;
    mask::PasteAxis down;
  };

  const float* grids;
  const Axes* axes;
  float threshold;

  template <class Emit>
  VELOURS_HOST_DEVICE void operator()(Row row, Emit emit) const {
    const Axes own = axes[row.item];
    mask::paste_row(grids + row.item * own.across.cells * own.down.cells, own.across, own.down, threshold, row.y, emit);
  }
};

struct BitmapRows {
  const std::uint8_t* bitmaps;
  Size size;

  template <class Emit>
  VELOURS_HOST_DEVICE void operator()(Row row, Emit emit) const {
    const std::uint8_t* pixels = bitmaps + (row.item * size.height + row.y) * size.width;
    for (int x = 0; x < size.width; ++x) {
      if (pixels[x] == 0) continue;
      const int x0 = x;
      while (x < size.width && pixels[x] != 0) ++x;
      emit(x0, x);
    }
  }
};

/// The pixels of each mask that none of its rivals covers.
struct OwnedRows {
  struct Claim {
    MaskView mask;
    std::int64_t first_rival = 0;
    std::int64_t end_of_rivals = 0;
  };

  const Claim* claims;
  const MaskView* rivals;

  template <class Emit>
  VELOURS_HOST_DEVICE void operator()(Row row, Emit emit) const {
    const Claim claim = claims[row.item];
    for (const Run* run = claim.mask.first_after(row.y, 0); run != nullptr; run = claim.mask.next(run)) {
      for (int x = run->x0; x < run->x1;) {
        int taken_until = x;
        int free_until = run->x1;
        for (std::int64_t i = claim.first_rival; i < claim.end_of_rivals; ++i) {
          const Run* taken = rivals[i].first_after(row.y, x);
          if (taken == nullptr) continue;
          if (taken->x0 <= x) taken_until = greater(taken_until, taken->x1);
          free_until = lesser(free_until, taken->x0);
        }
        if (taken_until == x) emit(x, free_until);
        x = greater(taken_until, free_until);
      }
    }
  }
};

struct Measures {
  std::int64_t runs = 0;
  std::int64_t area = 0;
  Rect bounds = {INT_MAX, INT_MAX, 0, 0};
};

/// Also gives each mask's area and bounds.
template <class Source>
struct CountRuns {
  Source source;
  Bands rows;
  std::int64_t* counts;
  Measures* measures;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const Row row = rows[thread];
    int count = 0;
    int area = 0;
    int left = 0;
    int right = 0;
    source(row, [&](int x0, int x1) {
      if (count++ == 0) left = x0;
      right = x1;
      area += x1 - x0;
    });
    counts[thread] = count;
    if (count == 0) return;
    Measures& whole = measures[row.item];
    atomic_add(whole.runs, count);
    atomic_add(whole.area, area);
    atomic_min(whole.bounds.x0, left);
    atomic_min(whole.bounds.y0, row.y);
    atomic_max(whole.bounds.x1, right);
    atomic_max(whole.bounds.y1, row.y + 1);
  }
};

template <class Source>
struct WriteRuns {
  Source source;
  Bands rows;
  const std::int64_t* starts;
  Run* runs;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const Row row = rows[thread];
    Run* next = runs + starts[thread];
    source(row, [&](int x0, int x1) { *next++ = {row.y, x0, x1}; });
  }
};

/// A thread for each row that the bounds of a pair share.
struct SumOverlaps {
  struct Pair {
    MaskView a;
    MaskView b;
  };

  const Pair* pairs;
  Bands rows;
  std::int64_t* overlaps;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const Row row = rows[thread];
    const Pair pair = pairs[row.item];
    const Run* a = pair.a.first_after(row.y, 0);
    const Run* b = pair.b.first_after(row.y, 0);
    int shared = 0;
    while (a != nullptr && b != nullptr) {
      shared += greater(lesser(a->x1, b->x1) - greater(a->x0, b->x0), 0);
      if (a->x1 < b->x1) {
        a = pair.a.next(a);
      } else {
        b = pair.b.next(b);
      }
    }
    if (shared > 0) atomic_add(overlaps[row.item], shared);
  }
};

}  // namespace velours::gpu
