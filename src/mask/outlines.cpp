// Tracing a mask's outline into polygons.
#include <utility>

#include "mask/run_ends.hpp"
#include "velours/coco_mask.hpp"
#include "velours/mask.hpp"

namespace velours {
namespace {

using mask::is_left;
using mask::RunEnd;

/// The outline as cycles of run ends. It goes up left ends and down right ends, so the mask is on its right hand.
class Rings {
 public:
  explicit Rings(const Mask& mask) : runs_(mask.runs()), next_(2 * runs_.size()) {
    mask::for_each_joint(runs_, [&](std::int32_t y, RunEnd a, RunEnd b) {
      if (exit_line(a) == y) {
        next_[a] = b;
      } else {
        next_[b] = a;
      }
    });

    std::vector<bool> seen(next_.size());
    for (RunEnd first = 0; first < next_.size(); ++first) {
      if (seen[first]) continue;
      RunEnd last = first;
      for (; next_[last] != first; last = next_[last]) seen[next_[last]] = true;
      rings_.push_back({first, last});
    }
  }

  /// A hole starts at a right end, and the left end of that run is on an earlier ring of the same piece. Swapping
  /// their successors makes one ring of the two, through a slit of no width along the top of the run.
  void join_holes_to_pieces() {
    for (const Ring& ring : rings_) {
      if (is_hole(ring)) std::swap(next_[ring.first - 1], next_[ring.last]);
    }
    std::erase_if(rings_, is_hole);
  }

  [[nodiscard]] std::vector<Polygon> polygons() const {
    std::vector<Polygon> result;
    result.reserve(rings_.size());
    for (const Ring& ring : rings_) result.push_back(corners(ring));
    return result;
  }

 private:
  struct Ring {
    RunEnd first;  ///< The leftmost of its top row.
    RunEnd last;
  };

  static bool is_hole(const Ring& ring) { return !is_left(ring.first); }

  [[nodiscard]] std::int32_t exit_line(RunEnd end) const { return runs_[end / 2].y + (is_left(end) ? 0 : 1); }

  [[nodiscard]] Polygon corners(const Ring& ring) const {
    Polygon polygon;
    RunEnd end = ring.first;
    do {
      const double y = exit_line(end);
      const double from = mask::x_of(runs_, end);
      end = next_[end];
      const double to = mask::x_of(runs_, end);
      if (from != to) polygon.insert(polygon.end(), {{from, y}, {to, y}});
    } while (end != ring.first);
    return polygon;
  }

  std::span<const Run> runs_;
  std::vector<RunEnd> next_;
  std::vector<Ring> rings_;
};

}  // namespace

std::vector<Polygon> outlines(const Mask& mask) { return Rings(mask).polygons(); }

std::vector<Polygon> to_coco_polygons(const Mask& mask) {
  Rings rings(mask);
  rings.join_holes_to_pieces();
  return rings.polygons();
}

}  // namespace velours
