// Bilinear sampling is separable, so a bin is a weighted sum over a few rows times a few columns of the map. With the
// channels last, each term is one contiguous multiply-add.
#include "ops/roi_align.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "ops/conv/convolution.hpp"
#include "ops/parallel.hpp"

#if defined(__x86_64__)
#define VELOURS_WITH_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define VELOURS_WITH_AVX2
#endif

namespace velours {
namespace {

struct Tap {
  std::ptrdiff_t offset;  // in floats
  float weight;
};

/// The taps of each bin along one side of a box.
class AxisTaps {
 public:
  void place(const BinAxis& axis, int bins, std::ptrdiff_t cell_stride) {
    taps_.clear();
    starts_.assign(1, 0);
    for (int bin = 0; bin < bins; ++bin) {
      axis.for_each_tap(bin, [&](int cell, float weight) { add(cell * cell_stride, weight); });
      starts_.push_back(taps_.size());
    }
  }

  std::span<const Tap> operator[](int bin) const {
    return std::span(taps_).subspan(starts_[bin], starts_[bin + 1] - starts_[bin]);
  }

 private:
  /// Neighbouring samples often share a cell.
  void add(std::ptrdiff_t offset, float weight) {
    const auto bin = std::span(taps_).subspan(starts_.back());
    if (const auto same = std::ranges::find(bin, offset, &Tap::offset); same != bin.end()) {
      same->weight += weight;
    } else {
      taps_.push_back({offset, weight});
    }
  }

  std::vector<Tap> taps_;
  std::vector<std::size_t> starts_;
};

using EightFloats [[gnu::vector_size(32)]] = float;

/// `Count` vectors of channels of one bin. Left to itself, GCC would vectorise the loop over the columns.
template <int Count, class Vector>
[[gnu::always_inline]] inline void sum_channels(const float* values, std::span<const Tap> rows,
                                                std::span<const Tap> columns, float* out) {
  constexpr std::ptrdiff_t lanes = std::is_same_v<Vector, float> ? 1 : 8;
  Vector sums[Count] = {};
  for (const Tap& row : rows) {
    for (const Tap& column : columns) {
      const float weight = row.weight * column.weight;
#pragma GCC unroll 8
      for (int i = 0; i < Count; ++i) {
        Vector cell;
        std::memcpy(&cell, values + row.offset + column.offset + i * lanes, sizeof(cell));
        sums[i] += weight * cell;
      }
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < Count; ++i) std::memcpy(out + i * lanes, &sums[i], sizeof(Vector));
}

VELOURS_WITH_AVX2 void pool_box(const FeatureMap& map, const AxisTaps& rows, const AxisTaps& columns, Size bins,
                                float* out) {
  for (int y = 0; y < bins.height; ++y) {
    for (int x = 0; x < bins.width; ++x, out += map.channels) {
      int c = 0;
      for (; c + 64 <= map.channels; c += 64)
        sum_channels<8, EightFloats>(map.values + c, rows[y], columns[x], out + c);
      for (; c + 16 <= map.channels; c += 16)
        sum_channels<2, EightFloats>(map.values + c, rows[y], columns[x], out + c);
      for (; c < map.channels; ++c) sum_channels<1, float>(map.values + c, rows[y], columns[x], out + c);
    }
  }
}

}  // namespace

void RoiAlign::pool(std::span<const FeatureMap> maps, std::span<const ScoredBox> boxes, void* out,
                    conv::Format format) const {
  const std::ptrdiff_t per_box = bins.area() * maps.front().channels;
  const bool is_short = format.type != conv::Format::float32;

  in_parallel(static_cast<int>(boxes.size()), [&](int begin, int end) {
    AxisTaps rows;
    AxisTaps columns;
    std::vector<float> unrounded(is_short ? per_box : 0);
    for (int i = begin; i < end; ++i) {
      const Box& box = boxes[i].box;
      float* target = is_short ? unrounded.data() : static_cast<float*>(out) + i * per_box;
      if (const int index = map_for(box, maps.front().level, maps.back().level); index < std::ssize(maps)) {
        const FeatureMap& map = maps[index];
        const std::ptrdiff_t row_stride = std::ptrdiff_t{map.size.width} * map.channels;
        rows.place(axis(box.y0, box.y1, map.level, bins.height, map.size.height), bins.height, row_stride);
        columns.place(axis(box.x0, box.x1, map.level, bins.width, map.size.width), bins.width, map.channels);
        pool_box(map, rows, columns, bins, target);
      } else {
        std::fill_n(target, per_box, 0.0F);
      }
      if (is_short)
        conv::convert(unrounded, format, static_cast<std::byte*>(out) + i * per_box * format.type, {1, in_parallel});
    }
  });
}

}  // namespace velours
