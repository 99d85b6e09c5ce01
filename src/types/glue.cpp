#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>

#include "mask/overlap.hpp"
#include "types/tiles.hpp"

namespace velours {
namespace {

using Corners = std::array<int, 4>;

Corners corners_of(Rect rect) { return {rect.x0, rect.y0, rect.x1, rect.y1}; }

std::int64_t area_within(const Mask& mask, Rect window) {
  std::int64_t area = 0;
  for (const Run& run : mask::in_rows(mask.runs(), window)) {
    area += std::max(0, std::min(run.x1, window.x1) - std::max(run.x0, window.x0));
  }
  return area;
}

/// Whether the fragment reaches an edge of its tile that `view` sees beyond. A detector's masks stop a little short.
bool is_cut_within(const Instance& fragment, Rect view) {
  const Rect tile = fragment.tile;
  const Rect bounds = fragment.mask.bounds();
  const int across = 1 + std::max(tile.width() / 100, bounds.width() / 16);
  const int down = 1 + std::max(tile.height() / 100, bounds.height() / 16);
  return (view.x0 < tile.x0 && bounds.x0 - tile.x0 <= across) || (view.y0 < tile.y0 && bounds.y0 - tile.y0 <= down) ||
         (view.x1 > tile.x1 && tile.x1 - bounds.x1 <= across) || (view.y1 > tile.y1 && tile.y1 - bounds.y1 <= down);
}

/// Whether a tile, and not the pass over the whole photo, shows it clear of its edges.
bool is_uncut(const Instance& fragment) {
  const Rect all = Rect::of(fragment.mask.size());
  return fragment.tile != all && !is_cut_within(fragment, all);
}

bool is_at_least(double share, std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) >= share * static_cast<double>(whole);
}

bool lies_in(const Mask& mask, Rect tile) { return is_at_least(0.9, area_within(mask, tile), mask.area()); }

/// Two fragments of different tiles that share pixels. The areas are those within both tiles.
struct Pair {
  std::size_t a = 0;
  std::size_t b = 0;
  bool same_class = false;
  std::int64_t shared = 0;
  std::int64_t area_a = 0;
  std::int64_t area_b = 0;

  [[nodiscard]] double iou() const { return mask::iou_of(shared, area_a, area_b); }
};

/// The surest first. A sweep from left to right compares only fragments that lie above each other.
std::vector<Pair> find_pairs(const std::vector<Instance>& fragments) {
  std::vector<std::pair<Rect, std::size_t>> by_left;
  by_left.reserve(fragments.size());
  for (std::size_t i = 0; i < fragments.size(); ++i) by_left.emplace_back(fragments[i].mask.bounds(), i);
  std::ranges::stable_sort(by_left, {}, [](const auto& entry) { return entry.first.x0; });
  std::vector<Pair> pairs;
  for (auto one = by_left.begin(); one != by_left.end(); ++one) {
    for (auto other = one + 1; other != by_left.end() && other->first.x0 < one->first.x1; ++other) {
      const Instance& a = fragments[one->second];
      const Instance& b = fragments[other->second];
      if (mask::common_part(one->first, other->first).empty() || a.tile == b.tile) continue;
      if (const std::int64_t shared = overlap_area(a.mask, b.mask); shared > 0) {
        pairs.push_back({one->second, other->second, a.class_name == b.class_name, shared, area_within(a.mask, b.tile),
                         area_within(b.mask, a.tile)});
      }
    }
  }
  std::ranges::stable_sort(pairs, std::greater(),
                           [](const Pair& pair) { return std::tuple(pair.same_class, pair.iou(), pair.shared); });
  return pairs;
}

/// Fragments, in sets that are one object each.
class Groups {
 public:
  explicit Groups(const std::vector<Instance>& fragments)
      : parents_(fragments.size()), tiles_(fragments.size()), uncut_(fragments.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    for (std::size_t i = 0; i < fragments.size(); ++i) {
      tiles_[i] = {corners_of(fragments[i].tile)};
      uncut_[i] = is_uncut(fragments[i]);
    }
  }

  std::size_t root(std::size_t fragment) {
    while (parents_[fragment] != fragment) fragment = parents_[fragment] = parents_[parents_[fragment]];
    return fragment;
  }

  bool was_seen_in(std::size_t fragment, Rect tile) { return tiles_[root(fragment)].contains(corners_of(tile)); }

  bool was_seen_uncut(std::size_t fragment) { return uncut_[root(fragment)]; }

  bool share_a_tile(std::size_t a, std::size_t b) {
    const auto [fewer, more] = by_size(a, b);
    return std::ranges::any_of(tiles_[fewer],
                               [&, more = more](const Corners& tile) { return tiles_[more].contains(tile); });
  }

  void join(std::size_t a, std::size_t b) {
    const auto [fewer, more] = by_size(a, b);
    if (fewer == more) return;
    tiles_[more].merge(tiles_[fewer]);
    if (uncut_[fewer]) uncut_[more] = true;
    parents_[fewer] = more;
  }

 private:
  std::pair<std::size_t, std::size_t> by_size(std::size_t a, std::size_t b) {
    a = root(a);
    b = root(b);
    return tiles_[a].size() < tiles_[b].size() ? std::pair(a, b) : std::pair(b, a);
  }

  std::vector<std::size_t> parents_;
  // Of each root:
  std::vector<std::set<Corners>> tiles_;
  std::vector<bool> uncut_;
};

Groups group(const std::vector<Instance>& fragments, const std::vector<Pair>& pairs, double min_iou) {
  Groups groups(fragments);
  // What one tile took for two objects stays two.
  for (const Pair& pair : pairs) {
    if (pair.iou() >= min_iou && !groups.share_a_tile(pair.a, pair.b)) groups.join(pair.a, pair.b);
  }
  // But an edge can cut a bent object into several pieces, or leave a sliver of it, which the next tile sees as a part.
  // Slivers are often misnamed, so another class will do if it covers the whole of one.
  const auto is_part_of = [&](std::size_t part, std::size_t whole, const Pair& pair) {
    const Rect view = fragments[whole].tile;
    const std::int64_t area = !pair.same_class ? fragments[part].mask.area()
                              : part == pair.a ? pair.area_a
                                               : pair.area_b;
    return is_at_least(0.75, pair.shared, area) && is_cut_within(fragments[part], view) &&
           !groups.was_seen_in(part, view) && !groups.was_seen_uncut(part);
  };
  for (const Pair& pair : pairs) {
    if (is_part_of(pair.a, pair.b, pair) || is_part_of(pair.b, pair.a, pair)) groups.join(pair.a, pair.b);
  }
  return groups;
}

/// What the pass over the whole photo found where a tile had the better view and found something else, such as one
/// blob for three objects.
std::set<std::size_t> overruled(const std::vector<Instance>& fragments, const std::vector<Pair>& pairs, Size photo) {
  std::map<std::pair<std::size_t, Corners>, std::int64_t> covered;
  std::set<std::size_t> found;
  for (const Pair& pair : pairs) {
    const auto [coarse, fine] =
        fragments[pair.a].tile.size() == photo ? std::pair(pair.a, pair.b) : std::pair(pair.b, pair.a);
    const Mask& mask = fragments[coarse].mask;
    if (fragments[coarse].tile.size() != photo || !lies_in(mask, fragments[fine].tile)) continue;
    std::int64_t& sum = covered[{coarse, corners_of(fragments[fine].tile)}];
    sum += pair.shared;
    if (is_at_least(1.0 / 3, sum, mask.area())) found.insert(coarse);
  }
  return found;
}

/// The best fragment of the class that has the most pixels, weighted by score.
const Instance& spokesman(const std::vector<const Instance*>& fragments) {
  std::map<std::string_view, double> votes;
  for (const Instance* one : fragments) votes[one->class_name] += one->score * static_cast<double>(one->mask.area());
  return *std::ranges::max(fragments, {},
                           [&](const Instance* one) { return std::pair(votes[one->class_name], one->score); });
}

/// A union of rough outlines is too large. So where a tile shows all of the object, its fragment alone counts.
Mask joined_mask(const std::vector<const Instance*>& fragments, Size photo) {
  std::vector<Run> runs;
  for (const Instance* fragment : fragments) std::ranges::copy(fragment->mask.runs(), std::back_inserter(runs));
  const Mask all = Mask::from_runs(photo, std::move(runs));
  const Instance* best = nullptr;
  for (const Instance* one : fragments) {
    if ((best == nullptr || one->score > best->score) && is_uncut(*one) && lies_in(all, one->tile)) best = one;
  }
  return best == nullptr ? all : unite(best->mask, subtract(all, Mask::from_rect(photo, best->tile)));
}

}  // namespace

Instances glue_fragments(const Instances& fragments, const GlueRules& rules) {
  const std::vector<Pair> pairs = find_pairs(fragments.items);
  Groups groups = group(fragments.items, pairs, rules.min_iou);
  const std::set<std::size_t> needless = overruled(fragments.items, pairs, fragments.photo_size);
  std::map<std::size_t, std::vector<const Instance*>> members;
  for (std::size_t i = 0; i < fragments.items.size(); ++i) members[groups.root(i)].push_back(&fragments.items[i]);

  Instances objects{.photo_size = fragments.photo_size, .capped = fragments.capped};
  for (const auto& [root, parts] : members) {
    if (parts.size() == 1 && needless.contains(root)) continue;
    Instance& object = objects.items.emplace_back(spokesman(parts));
    object.tile = {};
    if (parts.size() == 1) continue;
    const Mask mask = joined_mask(parts, objects.photo_size);
    if (mask == object.mask) continue;
    object.box = Box::of(mask.bounds());
    object.mask = rules.boxes_only ? Mask::from_rect(objects.photo_size, mask.bounds()) : mask;
  }
  std::ranges::sort(objects.items, {}, [](const Instance& one) { return std::pair(-one.score, one.id); });
  for (int id = 0; Instance& object : objects.items) object.id = ++id;
  return objects;
}

}  // namespace velours
