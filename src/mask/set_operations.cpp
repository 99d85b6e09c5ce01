#include <algorithm>
#include <utility>

#include "mask/overlap.hpp"
#include "mask/sizes.hpp"
#include "velours/mask.hpp"

namespace velours {

Mask intersect(const Mask& a, const Mask& b) {
  mask::require_same_size(a.size(), b.size());
  const Rect window = mask::common_part(a.bounds(), b.bounds());
  if (window.empty()) return Mask(a.size());
  std::vector<Run> runs;
  runs.reserve(window.height());
  mask::for_each_shared_run(mask::in_rows(a.runs(), window), mask::in_rows(b.runs(), window),
                            [&](Run run) { runs.push_back(run); });
  return Mask::from_runs(a.size(), std::move(runs));
}

Mask unite(const Mask& a, const Mask& b) {
  mask::require_same_size(a.size(), b.size());
  if (a.empty()) return b;
  if (b.empty()) return a;
  std::vector<Run> runs(a.runs().size() + b.runs().size());
  std::ranges::merge(a.runs(), b.runs(), runs.begin());
  return Mask::from_runs(a.size(), std::move(runs));
}

Mask subtract(const Mask& a, const Mask& b) {
  mask::require_same_size(a.size(), b.size());
  const Rect window = mask::common_part(a.bounds(), b.bounds());
  if (window.empty()) return a;

  const auto cuts = mask::in_rows(b.runs(), window);
  auto cut = cuts.begin();
  std::vector<Run> runs;
  runs.reserve(a.runs().size() + cuts.size());
  for (Run rest : a.runs()) {
    while (cut != cuts.end() && (cut->y < rest.y || (cut->y == rest.y && cut->x1 <= rest.x0))) ++cut;
    for (; cut != cuts.end() && cut->y == rest.y && cut->x0 < rest.x1; ++cut) {
      if (rest.x0 < cut->x0) runs.push_back({rest.y, rest.x0, cut->x0});
      rest.x0 = cut->x1;
      if (cut->x1 > rest.x1) break;  // It may reach into the next run too.
    }
    if (rest.x0 < rest.x1) runs.push_back(rest);
  }
  return Mask::from_runs(a.size(), std::move(runs));
}

Mask complement(const Mask& mask) {
  const Size size = mask.size();
  return subtract(Mask::from_rect(size, {0, 0, size.width, size.height}), mask);
}

}  // namespace velours
