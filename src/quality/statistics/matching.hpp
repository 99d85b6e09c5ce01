// Which of a photo's instances are which of its labelled objects.
#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <span>

#include "velours/instances.hpp"

namespace velours::evaluation {

enum class Extent { box, mask };

/// A value for matching by boxes, and one for matching by masks.
template <class T>
struct ByExtent {
  T box;
  T mask;

  T& operator[](Extent extent) { return extent == Extent::box ? box : mask; }
  const T& operator[](Extent extent) const { return extent == Extent::box ? box : mask; }
};

/// COCO's IoUs are 0.5, 0.55 and so on to 0.95.
constexpr std::size_t iou_count = 10;
/// Its AP counts the surest so many of a class in a photo.
constexpr std::size_t most_per_class = 100;

/// One instance's fate at each of those IoUs.
struct MatchResult {
  std::bitset<iou_count> hit;
  std::bitset<iou_count> ignored;  ///< It lies in a crowd, or is past those that count.
};

/// The IoUs that are 0.5 or more, of instances by falling score. With a crowd it is the instance's part that lies in
/// it.
class Overlaps {
 public:
  Overlaps(std::span<const Instance> found, std::span<const Instance> labelled, Extent extent);

  /// As pycocotools matches them: within each class, the surest instance first.
  [[nodiscard]] std::vector<MatchResult> results() const;

  struct Match {
    std::optional<std::size_t> labelled;
    bool in_crowd = false;
  };
  /// Across classes, at an IoU of 0.5. An instance takes an object of its own class if it can.
  [[nodiscard]] std::vector<Match> matches() const;

 private:
  struct Overlap {
    std::size_t labelled = 0;
    double iou = 0;
  };

  std::span<const Instance> found_;
  std::span<const Instance> labelled_;
  std::vector<std::vector<Overlap>> overlaps_;  // of each instance
};

}  // namespace velours::evaluation
