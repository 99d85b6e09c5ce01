// Box NMS. Boxes are sorted by group and score. A bit matrix says which later boxes of its group each would remove,
// and a sweep walks it 64 boxes at a time. A second sort puts the kept boxes first, by score.
#pragma once

#include <cstring>

#include "device/gpu/kernels/atomic.hpp"
#include "device/gpu/kernels/rows.hpp"
#include "ops/boxes.hpp"

namespace velours::gpu {

constexpr int score_bits = 32;
constexpr int word_bits = 64;

/// Sorts by rising `group`, then by falling `score`.
VELOURS_HOST_DEVICE inline std::uint64_t sort_key(int group, float score) {
  constexpr std::uint32_t sign = 1U << 31U;
  const float no_negative_zero = score + 0.0F;
  std::uint32_t bits = 0;
  memcpy(&bits, &no_negative_zero, sizeof bits);
  return static_cast<std::uint64_t>(group) << score_bits | ((bits & sign) != 0 ? bits : ~bits & ~sign);
}

/// Rejected boxes form a last group.
struct KeyByGroup {
  const ScoredBox* boxes;
  int groups;
  std::uint64_t* keys;
  int* indices;

  VELOURS_HOST_DEVICE void operator()(std::int64_t box) const {
    const int group = boxes[box].group;
    keys[box] = sort_key(group == ScoredBox::rejected ? groups : group, boxes[box].score);
    indices[box] = static_cast<int>(box);
  }
};

/// A thread for each group, and one for the rejected.
struct FindGroups {
  const std::uint64_t* sorted_keys;
  std::int64_t count;
  std::int64_t* starts;

  VELOURS_HOST_DEVICE void operator()(std::int64_t group) const {
    starts[group] = first_where(
        count, [&](std::int64_t i) { return static_cast<std::int64_t>(sorted_keys[i] >> score_bits) >= group; });
  }
};

struct SortedBoxes {
  const ScoredBox* boxes;
  const int* order;
  const std::int64_t* starts;
  int words;  // that the largest group needs

  VELOURS_HOST_DEVICE const ScoredBox& operator[](std::int64_t place) const { return boxes[order[place]]; }
};

/// A thread for each word of each box's row. Words before the box's own are never read.
struct CompareBoxes {
  SortedBoxes sorted;
  float max_iou;
  std::uint64_t* removes;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const std::int64_t place = thread / sorted.words;
    const ScoredBox own = sorted[place];
    if (own.group == ScoredBox::rejected) return;
    const std::int64_t first = sorted.starts[own.group] + thread % sorted.words * word_bits;
    const std::int64_t end = lesser(first + word_bits, sorted.starts[own.group + 1]);
    std::uint64_t bits = 0;
    for (std::int64_t other = greater(first, place + 1); other < end; ++other) {
      if (box_iou(own.box, sorted[other].box) > max_iou) bits |= std::uint64_t{1} << (other - first);
    }
    removes[thread] = bits;
  }
};

/// Settles the boxes of word `step` in every group, with a thread for each word of each group. Each thread works out
/// which of them are kept, so none waits for another.
struct SweepBoxes {
  SortedBoxes sorted;
  const std::uint64_t* removes;
  int step;
  std::uint64_t* removed;
  std::uint64_t* kept;

  VELOURS_HOST_DEVICE void operator()(std::int64_t thread) const {
    const std::int64_t group = thread / sorted.words;
    const std::int64_t word = thread % sorted.words;
    if (word < step) return;
    const std::int64_t first = sorted.starts[group] + std::int64_t{step} * word_bits;
    const std::int64_t count = lesser<std::int64_t>(word_bits, sorted.starts[group + 1] - first);
    std::uint64_t gone = removed[group * sorted.words + step];
    std::uint64_t gone_in_word = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      // Read whether or not they are needed, so that the loads do not wait for the decisions.
      const std::uint64_t* row = removes + (first + i) * sorted.words;
      const std::uint64_t if_kept = (gone >> i & 1U) - 1;
      gone |= row[step] & if_kept;
      gone_in_word |= row[word] & if_kept;
    }
    if (word == step) {
      kept[thread] = ~gone;
    } else {
      removed[thread] |= gone_in_word;
    }
  }
};

/// Kept boxes form group 0. The keys are in input order, which then settles ties.
struct KeyByFate {
  SortedBoxes sorted;
  const std::uint64_t* kept;
  std::uint64_t* keys;
  std::int64_t* kept_count;

  VELOURS_HOST_DEVICE void operator()(std::int64_t place) const {
    const ScoredBox own = sorted[place];
    bool is_kept = false;
    if (own.group != ScoredBox::rejected) {
      const std::int64_t rank = place - sorted.starts[own.group];
      is_kept = (kept[std::int64_t{own.group} * sorted.words + rank / word_bits] >> rank % word_bits & 1U) != 0;
    }
    keys[sorted.order[place]] = sort_key(is_kept ? 0 : 1, own.score);
    if (is_kept) atomic_add(*kept_count, 1);
  }
};

struct GatherBoxes {
  const ScoredBox* boxes;
  const int* order;
  ScoredBox* out;

  VELOURS_HOST_DEVICE void operator()(std::int64_t place) const { out[place] = boxes[order[place]]; }
};

}  // namespace velours::gpu
