#pragma once

#include <map>

#include "types/label_files/annotation.hpp"

namespace velours::evaluation {

/// Tells COCO's own use of `iscrowd`. It outlines about a dozen objects of a class, and marks all the rest as one
/// crowd.
struct CrowdCount {
  std::size_t crowds = 0;
  std::size_t heaps = 0;

  /// One photo's.
  void add(const std::vector<labels::Annotation>& annotations) {
    constexpr std::size_t least_outlined = 8;
    struct OfClass {
      std::size_t crowds = 0;
      std::size_t outlined = 0;
    };
    const bool is_from_cvat = std::ranges::any_of(annotations, &labels::Annotation::is_from_cvat);
    std::map<std::string_view, OfClass> counts;
    for (const labels::Annotation& one : annotations)
      ++(one.crowd ? counts[one.class_name].crowds : counts[one.class_name].outlined);
    for (const auto& [name, own] : counts) {
      crowds += own.crowds;
      heaps += !is_from_cvat && own.crowds == 1 && own.outlined >= least_outlined ? 1 : 0;
    }
  }

  /// Whether nine in ten are.
  [[nodiscard]] bool are_heaps() const { return 10 * heaps >= 9 * crowds; }
};

}  // namespace velours::evaluation
