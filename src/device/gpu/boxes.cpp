#include "device/gpu/boxes.hpp"

#include <bit>

#include "device/gpu/kernels/kernel.hpp"

namespace velours::gpu {
namespace {

/// Indices, to be sorted by keys from `sort_key`.
struct Ranking {
  Ranking(Gpu& gpu, std::size_t count)
      : keys(gpu, count), indices(gpu, count), sorted_keys(gpu, count), order(gpu, count) {}

  void sort(Gpu& gpu, unsigned last_group) const {
    gpu.sort(keys.data(), indices.data(), sorted_keys.data(), order.data(), std::ssize(keys),
             score_bits + static_cast<int>(std::bit_width(last_group)));
  }

  Array<std::uint64_t> keys;
  Array<int> indices;
  Array<std::uint64_t> sorted_keys;
  Array<int> order;
};

}  // namespace

Boxes box_nms(Gpu& gpu, const Boxes& boxes, int groups, std::size_t largest_group, double max_iou, std::size_t limit) {
  const std::int64_t count = std::ssize(boxes);
  if (count == 0) return {};
  const Ranking ranking(gpu, count);
  launch(gpu, KeyByGroup{boxes.data(), groups, ranking.keys.data(), ranking.indices.data()}, count);
  ranking.sort(gpu, groups);
  const Array<std::int64_t> starts(gpu, groups + 1);
  launch(gpu, FindGroups{ranking.sorted_keys.data(), count, starts.data()}, groups + 1);

  const auto words = static_cast<int>((largest_group + word_bits - 1) / word_bits);
  const SortedBoxes sorted{boxes.data(), ranking.order.data(), starts.data(), words};
  const Array<std::uint64_t> removes(gpu, count * words);
  launch(gpu, CompareBoxes{sorted, as_float_limit(max_iou), removes.data()}, count * words);

  const auto removed = Array<std::uint64_t>::zeros(gpu, std::int64_t{groups} * words);
  const Array<std::uint64_t> kept(gpu, removed.size());
  for (int step = 0; step < words; ++step) {
    launch(gpu, SweepBoxes{sorted, removes.data(), step, removed.data(), kept.data()}, std::ssize(kept));
  }

  const auto kept_count = Array<std::int64_t>::zeros(gpu, 1);
  launch(gpu, KeyByFate{sorted, kept.data(), ranking.keys.data(), kept_count.data()}, count);
  ranking.sort(gpu, 1);
  Boxes best(gpu, std::min<std::size_t>(download(gpu, kept_count).front(), limit));
  launch(gpu, GatherBoxes{boxes.data(), ranking.order.data(), best.data()}, std::ssize(best));
  return best;
}

void pool_boxes(Gpu& gpu, const RoiAlign& align, const std::vector<FeatureMap>& maps, std::span<const ScoredBox> boxes,
                float* out) {
  const auto uploaded = upload(gpu, maps);
  launch(gpu, PoolBoxes{align, uploaded.data(), static_cast<int>(maps.size()), boxes.data(), out},
         std::ssize(boxes) * align.bins.area() * PoolBoxes::threads_per_bin(maps.front().channels));
}

Proposer::Proposer(Gpu& gpu, velours::Proposer settings) : gpu_(gpu), settings_(std::move(settings)) {
  for (const std::vector<Box>& shapes : settings_.cell_anchors) cell_anchors_.push_back(upload(gpu, shapes));
}

Boxes Proposer::propose(std::span<const LevelScores> levels, Size resized, Size padded) const {
  std::vector<AnchorDecoder> decoders = settings_.decoders(levels, resized, padded);
  // Where each level starts among all anchors, and among the best.
  std::vector<std::int64_t> anchors{0};
  std::vector<std::int64_t> best{0};
  for (const LevelScores& level : levels) {
    anchors.push_back(anchors.back() + std::ssize(level.objectness));
    best.push_back(best.back() +
                   static_cast<std::int64_t>(std::min(level.objectness.size(), settings_.best_per_level)));
  }

  const auto level_count = static_cast<int>(levels.size());
  const Ranking ranking(gpu_, anchors.back());
  for (int i = 0; i < level_count; ++i) {
    launch(gpu_,
           KeyAnchors{decoders[i].objectness, i, ranking.keys.data() + anchors[i], ranking.indices.data() + anchors[i]},
           anchors[i + 1] - anchors[i]);
  }
  ranking.sort(gpu_, level_count - 1);

  const Boxes candidates(gpu_, best.back());
  std::int64_t largest_group = 0;
  for (int i = 0; i < level_count; ++i) {
    decoders[i].shapes = cell_anchors_[i].data();
    launch(gpu_, DecodeAnchors{decoders[i], ranking.order.data() + anchors[i], candidates.data() + best[i]},
           best[i + 1] - best[i]);
    largest_group = std::max(largest_group, best[i + 1] - best[i]);
  }
  return box_nms(gpu_, candidates, level_count, largest_group, settings_.max_iou, settings_.limit);
}

}  // namespace velours::gpu
