#include "belt/association.hpp"

#include <algorithm>
#include <numeric>

namespace velours::belt {
namespace {

float iou_of(Box a, Box b) {
  const float shared = common(a, b).area();
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

bool is_mostly_in(Box box, Box view) { return common(box, view).area() > 0.7F * box.area(); }

/// The frame's edge may hide any part of a box's width, or of its height.
bool may_be_same_size(Box a, Box b) {
  const auto may_be_as_long = [](float a0, float a1, float b0, float b1) {
    const auto is_shorter = [](float from, float to, float other) {
      return 1.5F * (to - from) < other && !is_cut({from, 0, to, 0});
    };
    return !is_shorter(a0, a1, b1 - b0) && !is_shorter(b0, b1, a1 - a0);
  };
  return may_be_as_long(a.x0, a.x1, b.x0, b.x1) && may_be_as_long(a.y0, a.y1, b.y0, b.y1);
}

/// Pairs objects with sightings, in rounds. In each, the best pairs go first.
class Matcher {
 public:
  Matcher(std::span<const Object> objects, std::span<const Sighting> sightings, const Pose& now)
      : objects_(objects), sightings_(sightings), by_left_edge_(sightings.size()), is_taken_(objects.size()) {
    result.matches.resize(sightings.size());
    for (const Object& object : objects)
      expected.push_back(moved(object.box, now.position - object.position, now.perspective));
    std::iota(by_left_edge_.begin(), by_left_edge_.end(), 0);
    std::ranges::stable_sort(by_left_edge_, {}, [&](std::size_t index) { return sightings[index].box.x0; });
    for (const Sighting& sighting : sightings) widest_ = std::max(widest_, sighting.box.width());
  }

  /// `search_area` gives the box in which an object may be. `likeness` scores a pair, with 0 for none. Returns how many
  /// pairs it made.
  int round(const auto& search_area, const auto& likeness, Path path = Path::with_belt) {
    struct Candidate {
      float score;
      std::size_t object;
      std::size_t sighting;
    };
    std::vector<Candidate> candidates;
    const auto left_edge = [&](std::size_t index) { return sightings_[index].box.x0; };
    for (std::size_t object = 0; object < objects_.size(); ++object) {
      const Box area = is_taken_[object] ? Box() : search_area(object);
      for (auto next = std::ranges::lower_bound(by_left_edge_, area.x0 - widest_, {}, left_edge);
           area.area() > 0 && next != by_left_edge_.end() && left_edge(*next) < area.x1; ++next) {
        if (result.matches[*next] || common(area, sightings_[*next].box).area() == 0) continue;
        if (const float score = likeness(object, sightings_[*next]); score > 0)
          candidates.push_back({score, object, *next});
      }
    }
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
    int pairs = 0;
    for (const auto& [score, object, sighting] : candidates) {
      if (is_taken_[object] || result.matches[sighting]) continue;
      is_taken_[object] = true;
      result.matches[sighting] = {object, path};
      ++pairs;
    }
    return pairs;
  }

  [[nodiscard]] bool is_taken(std::size_t object) const { return is_taken_[object]; }

  std::vector<Box> expected;  ///< Where the belt has taken each object.
  Association result;

 private:
  std::span<const Object> objects_;
  std::span<const Sighting> sightings_;
  std::vector<std::size_t> by_left_edge_;
  std::vector<bool> is_taken_;
  float widest_ = 0;
};

/// Only what both photos show of the two boxes is compared, so that an object that enters or leaves is like itself.
float overlap_in_both(Box expected, Box its_view, Box found) {
  const Box view = grown(common(its_view, frame), slack);
  const Box earlier = common(grown(expected, slack), view);
  const Box later = common(grown(found, slack), view);
  const float iou = iou_of(earlier, later);
  // The tip of a round or slanted object is narrower than its box.
  const bool is_tip = iou > 0 && (is_cut(found) || is_cut(expected) || !is_mostly_in(found, its_view)) &&
                      common(earlier, later).area() > 0.7F * std::min(earlier.area(), later.area());
  return iou >= 0.25F || is_tip ? iou : 0;
}

}  // namespace

Association associate(std::span<const Object> objects, std::span<const Sighting> sightings, const Pose& before,
                      const Pose& now, const std::function<bool(Box)>& is_unchanged) {
  Matcher matcher(objects, sightings, now);
  const std::vector<Box>& expected = matcher.expected;
  const auto has_class_of = [&](std::size_t object, const Sighting& sighting) {
    return objects[object].class_name() == sighting.class_name;
  };
  const Point shift = now.position - before.position;
  const bool stands = length(shift) == 0;
  const auto was_in_view = [&](Box box) { return is_mostly_in(box, earlier_view(box, shift, now.perspective)); };

  // Most objects go where the belt takes them.
  matcher.result.agreeing = matcher.round(
      [&](std::size_t object) { return common(grown(expected[object], 2 * slack), frame); },
      [&](std::size_t object, const Sighting& sighting) {
        if (stands && !is_unchanged(sighting.box)) return 0.0F;
        const Box view = earlier_view(expected[object], now.position - objects[object].position, now.perspective);
        return overlap_in_both(expected[object], view, sighting.box) * (has_class_of(object, sighting) ? 1 : 0.7F);
      });
  if (stands) {
    matcher.result.restless = matcher.round([&](std::size_t object) { return common(expected[object], frame); },
                                            [&](std::size_t object, const Sighting& sighting) {
                                              const float iou = iou_of(expected[object], sighting.box);
                                              return iou >= 0.25F ? iou : 0;
                                            });
  }
  // Some are parts of the machine, or are caught on it.
  matcher.round([&](std::size_t object) { return objects[object].box; },
                [&](std::size_t object, const Sighting& sighting) {
                  const float iou = iou_of(objects[object].box, sighting.box);
                  return iou > 0.7F && has_class_of(object, sighting) && is_unchanged(sighting.box) ? iou : 0;
                },
                Path::fixed);
  // And some roll. That shows in an object that is not in its place, or in one that turns up where none was.
  const auto is_due = [&](std::size_t object) {
    return objects[object].was_just_seen && is_mostly_in(expected[object], frame);
  };
  const auto reach = [&](std::size_t object) {
    const Box box = expected[object];
    return stands ? Box() : common(grown(box, std::max(box.width(), box.height()) / 2), frame);
  };
  matcher.round(
      reach,
      [&](std::size_t object, const Sighting& sighting) {
        const bool is_astray = is_due(object) || was_in_view(sighting.box);
        if (!is_astray || !has_class_of(object, sighting) || !may_be_same_size(objects[object].box, sighting.box))
          return 0.0F;
        return iou_of(reach(object), sighting.box);
      },
      Path::rolled);

  Association& result = matcher.result;
  const auto miss = [&](Box box) {
    ++result.missing;
    result.changed += is_unchanged(box) ? 0 : 1;
  };
  for (std::size_t i = 0; i < objects.size(); ++i) {
    if (!matcher.is_taken(i) && is_due(i)) miss(expected[i]);
  }
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    if (!result.matches[i] && was_in_view(sightings[i].box)) miss(sightings[i].box);
  }
  return std::move(result);
}

}  // namespace velours::belt
