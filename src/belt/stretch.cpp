#include "belt/stretch.hpp"

#include <algorithm>

namespace velours::belt {
namespace {

/// A belt may run back by so many frames before what it brings counts as new.
constexpr double longest_reversal = 5;

}  // namespace

Stretch::Stretch(const Arrival& first, const Stretch* before, Progress& progress)
    : first_photo_(first.number),
      odometer_(before != nullptr ? before->odometer_.restarted(first.view) : Odometer(first.view)),
      discord_(before != nullptr ? before->discord_ : 0) {
  Association all_new;
  all_new.matches.resize(first.sightings.size());
  take(first, all_new, progress);
}

Overlap Stretch::extend(const Arrival& next, Progress& progress) {
  // The objects can tip the scales, as where the picture is blurred or has little texture. Until the belt's course is
  // known they add less: among so many motions, some will always fit an object or two.
  constexpr double per_object = 3;
  const double most_for = odometer_.knows_course() ? 2 * per_object : per_object;
  std::optional<Alignment> best;
  Association its_objects;
  double best_margin = 0;
  bool has_lost_objects = !next.sightings.empty() || std::ranges::any_of(objects_, &Object::was_just_seen);
  std::vector<Odometer::Candidate> candidates = odometer_.measure(next.view);
  const std::size_t measured = candidates.size();
  if (const auto entry = motion_of_entering_object(next)) candidates.push_back({*entry, -per_object});
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    const auto& [motion, margin] = candidates[index];
    if (margin + most_for < 0) continue;
    Association association = associate_after(next, motion);
    if (motion.evidence() == 0 && index < measured) has_lost_objects = association.missing > 0;
    const double with_objects =
        margin + std::clamp(per_object * (association.agreeing - 1.5 * association.missing), -2 * per_object, most_for);
    if (with_objects < best_margin || (best && with_objects == best_margin)) continue;
    std::tie(best, its_objects, best_margin) = std::tuple(motion, std::move(association), with_objects);
  }
  if (best && !is_borne_out(its_objects)) best.reset();

  if (!best || best->evidence() < per_object) {
    const Association in_place = associate_after(next, {});
    const bool fits_better = !best || in_place.agreeing >= its_objects.agreeing;
    if (fits_better && stands(next.view, in_place)) return join(next, {}, in_place, progress);
  }
  if (best) return join(next, best, its_objects, progress);
  if (!has_lost_objects) return Overlap::unknown;
  odometer_.distrust();
  return Overlap::none;
}

/// The tip of an object that enters an empty belt is too small for the picture to follow. Its leading edge still tells
/// how far the belt has moved, if one object in its lane can be it.
std::optional<Alignment> Stretch::motion_of_entering_object(const Arrival& next) const {
  const Pose& pose = odometer_.pose();
  const Point forwards = odometer_.forwards();
  const bool runs_across = std::abs(forwards.x) > std::abs(forwards.y);
  const double speed = runs_across ? forwards.x : forwards.y;
  const auto lead = [&](Box box) {
    return runs_across ? (speed > 0 ? box.x1 : box.x0) : (speed > 0 ? box.y1 : box.y0);
  };
  if (!odometer_.knows_course() || std::ranges::count_if(objects_, &Object::was_just_seen) != 1) return std::nullopt;
  const Object& tip = *std::ranges::find_if(objects_, &Object::was_just_seen);
  if (!is_cut(tip.box)) return std::nullopt;
  for (const Sighting& sighting : next.sightings) {
    const double travel = (lead(sighting.box) - lead(tip.box)) / speed;
    const Box box = sighting.box;
    const Point centre = centre_of(tip.box) + travel * forwards;
    const bool is_in_lane =
        runs_across ? box.y0 < centre.y && centre.y < box.y1 : box.x0 < centre.x && centre.x < box.x1;
    constexpr double furthest = 0.6;
    if (is_in_lane && travel > 0 && travel < furthest && sighting.class_name == tip.class_name())
      return Alignment{travel * forwards, pose.perspective};
  }
  return std::nullopt;
}

Association Stretch::associate_after(const Arrival& next, const std::optional<Alignment>& motion) const {
  return associate(objects_, next.sightings, odometer_.pose(), odometer_.pose_after(motion),
                   [&](Box box) { return odometer_.is_unchanged(next.view, box); });
}

Overlap Stretch::join(const Arrival& next, const std::optional<Alignment>& motion, const Association& association,
                      Progress& progress) {
  odometer_.advance(next.view, motion);
  is_lone_photo_ = false;
  take(next, association, progress);
  return Overlap::found;
}

/// An empty belt looks the same whether it runs or not, and so does a fixed background behind other objects.
bool Stretch::stands(const View& view, const Association& in_place) const {
  if (in_place.agreeing == 0) return false;
  if (odometer_.knows_course()) return odometer_.is_unchanged(view) || in_place.agreeing > in_place.missing + 1;
  if (odometer_.is_blank()) return false;
  // A detector finds the same in the same picture, so other objects show that the picture is a stand-in.
  if (odometer_.is_identical(view)) return in_place.missing == 0;
  return odometer_.is_unchanged(view) && in_place.agreeing >= in_place.missing;
}

/// Cleats and tread patterns agree in photos that are far apart. The objects then do not.
bool Stretch::is_borne_out(const Association& association) {
  constexpr int missing_per_agreeing = 4;
  constexpr double most_discord = 6;
  discord_ = std::clamp(0.95 * discord_ + association.missing - missing_per_agreeing * association.agreeing,
                        -most_discord, 3 * most_discord);
  return association.agreeing > association.missing || discord_ <= most_discord;
}

void Stretch::take(const Arrival& photo, const Association& association, Progress& progress) {
  const Pose& pose = odometer_.pose();
  progress.photo = photo.number;
  progress.stretch = first_photo_;
  progress.pose = pose;
  progress.new_travel = std::max({least_travel_ - pose.travel, pose.travel - most_travel_, 0.0});
  least_travel_ = std::clamp(least_travel_, pose.travel - longest_reversal, pose.travel);
  most_travel_ = std::clamp(most_travel_, pose.travel, pose.travel + longest_reversal);

  for (Object& object : objects_) object.was_just_seen = false;
  for (std::size_t i = 0; i < photo.sightings.size(); ++i) {
    const Sighting& sighting = photo.sightings[i];
    const std::optional<Association::Match>& match = association.matches[i];
    Object& object = match ? objects_[match->object] : objects_.emplace_back(photo.next_id++, photo.number);
    const bool is_best_view = object.add(sighting, pose, match && match->is_fixture);
    progress.identities[sighting.instance_id] = {object.id,           object.sightings,
                                                 object.class_name(), object.area(odometer_.pose().perspective),
                                                 is_best_view,        !is_cut(sighting.box)};
  }

  const auto is_gone = [&](const Object& object) {
    return std::abs(pose.travel - object.travel) > longest_reversal + 1;
  };
  for (const Object& object : objects_) {
    if (is_gone(object)) progress.passed.push_back(as_passed(object));
  }
  std::erase_if(objects_, is_gone);
}

void Stretch::list_objects(std::vector<Passed>& passed) const {
  for (const Object& object : objects_) passed.push_back(as_passed(object));
}

Passed Stretch::as_passed(const Object& object) const {
  return {object.id, object.first_photo, object.class_name(), object.area(odometer_.pose().perspective),
          is_lone_photo_};
}

}  // namespace velours::belt
