// The work between a Mask R-CNN's networks.
#pragma once

#include <cfloat>

#include "device/gpu/kernels/box_nms.hpp"
#include "ops/proposals.hpp"
#include "ops/roi_align.hpp"

namespace velours::gpu {

struct CountNonFinite {
  const float* values;
  std::int64_t* count;

  VELOURS_HOST_DEVICE void operator()(std::int64_t index) const {
    const bool finite = fabsf(values[index]) <= FLT_MAX;
    if (!finite) atomic_add(*count, 1);
  }
};

/// A thread for each anchor of one level.
struct KeyAnchors {
  const float* objectness;
  int level;
  std::uint64_t* keys;
  int* indices;

  VELOURS_HOST_DEVICE void operator()(std::int64_t anchor) const {
    keys[anchor] = sort_key(level, objectness[anchor]);
    indices[anchor] = static_cast<int>(anchor);
  }
};

/// A thread for each of one level's best anchors.
struct DecodeAnchors {
  AnchorDecoder decode;
  const int* best;
  ScoredBox* out;

  VELOURS_HOST_DEVICE void operator()(std::int64_t rank) const { out[rank] = decode(best[rank]); }
};

/// A thread for each proposal and class.
struct DecodeClasses {
  ClassDecoder decode;
  ScoredBox* out;

  VELOURS_HOST_DEVICE void operator()(std::int64_t index) const { out[index] = decode(index); }
};

/// A few threads for each bin of each box. Each works out the bin's taps once for several channels, and neighbouring
/// threads read and write neighbouring floats.
struct PoolBoxes {
  static constexpr int channels_per_thread = 8;

  RoiAlign align;
  const FeatureMap* maps;
  int map_count;
  const ScoredBox* boxes;
  float* out;

  VELOURS_HOST_DEVICE static int threads_per_bin(int channels) {
    return (channels + channels_per_thread - 1) / channels_per_thread;
  }

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const int channels = maps[0].channels;
    const int step = threads_per_bin(channels);
    const auto bin = static_cast<int>(thread / step);
    const auto first_channel = static_cast<int>(thread - std::int64_t{bin} * step);
    const int bin_row = bin / align.bins.width;
    const Box box = boxes[bin_row / align.bins.height].box;
    float sums[channels_per_thread] = {};
    if (const int index = align.map_for(box, maps[0].level, maps[map_count - 1].level); index < map_count) {
      const FeatureMap map = maps[index];
      const BinAxis down = align.axis(box.y0, box.y1, map.level, align.bins.height, map.size.height);
      const BinAxis across = align.axis(box.x0, box.x1, map.level, align.bins.width, map.size.width);
      down.for_each_tap(bin_row % align.bins.height, [&](int y, float row_weight) {
        across.for_each_tap(bin % align.bins.width, [&](int x, float weight) {
          const float* cell = map.values + (std::int64_t{y} * map.size.width + x) * channels;
          for (int i = 0; i < channels_per_thread; ++i)
            sums[i] += row_weight * weight * cell[lesser(first_channel + i * step, channels - 1)];
        });
      });
    }
    for (int i = 0; i < channels_per_thread; ++i) {
      const int channel = first_channel + i * step;
      if (channel < channels) out[std::int64_t{bin} * channels + channel] = sums[i];
    }
  }
};

/// A thread for each cell of each object: its probability, from the logits of the object's own class.
struct ChooseGrids {
  const float* logits;  // by object, then cell, then class
  int cells;
  int classes;
  const ScoredBox* objects;
  float* grids;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    grids[thread] = sigmoid(logits[thread * classes + objects[thread / cells].group]);
  }
};

}  // namespace velours::gpu
