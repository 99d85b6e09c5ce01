#include "belt/stretch.hpp"

#include <algorithm>

#include "belt/object_shifts.hpp"

namespace velours::belt {
namespace {

/// A belt may run back by so many frames before what it brings counts as new.
constexpr double longest_reversal = 5;

// In the units of Alignment::evidence.
constexpr double per_object = 3;
constexpr double most_support = 4 * per_object;

/// What the objects add to the pictures' evidence, as where those are blurred or have little texture. Until the belt's
/// course is known, hardly any may be missing: among so many motions, some will always fit a few.
double support_of(const Association& objects, const Alignment& motion, bool knows_course) {
  const double most = knows_course ? 2 * per_object : motion.overlaps_widely() ? most_support : per_object;
  const double support = per_object * (objects.agreeing - 1.5 * objects.missing);
  return std::clamp(support, -2 * per_object,
                    knows_course || objects.agreeing > 4 * objects.missing ? most : per_object);
}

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
  const std::vector<Odometer::Candidate> candidates = odometer_.measure(next.view);
  std::optional<Fit> fit = best_of(candidates, next);
  const bool has_guess = !candidates.empty() && candidates.back().motion.evidence() == 0;
  const Alignment* at_same_speed = has_guess ? &candidates.back().motion : nullptr;
  if (!fit && has_guess && !is_overdue(at_same_speed->shift)) fit = best_of(candidates_from_objects(next), next);
  if (fit && !is_borne_out(fit->objects)) fit.reset();

  if (!fit || fit->motion->evidence() < per_object) {
    Fit in_place{std::nullopt, associate_after(next, std::nullopt)};
    const bool fits_better = !fit || in_place.objects.agreeing >= fit->objects.agreeing;
    if (fits_better && stands(next.view, in_place.objects, has_guess && !is_overdue(at_same_speed->shift)))
      fit = std::move(in_place);
  }
  if (!fit) {
    const bool shows_other_belt = odometer_.textured_cells(next.view).changed > Odometer::TexturedCells::plenty;
    if (!shows_other_belt && !has_lost_objects(next, at_same_speed)) return Overlap::unknown;
    odometer_.distrust();
    return Overlap::none;
  }
  odometer_.advance(next.view, fit->motion);
  is_lone_photo_ = false;
  take(next, fit->objects, progress);
  return Overlap::found;
}

std::optional<Stretch::Fit> Stretch::best_of(std::span<const Odometer::Candidate> candidates,
                                             const Arrival& next) const {
  std::optional<Fit> best;
  double best_margin = 0;
  for (const auto& [motion, margin, is_a_first] : candidates) {
    if (margin + most_support < 0) continue;
    Association objects = associate_after(next, motion);
    const double with_objects = margin + support_of(objects, motion, odometer_.knows_course());
    if (best ? with_objects <= best_margin : with_objects < 0) continue;
    if (is_a_first && may_be_look_alike(next, motion, objects)) continue;
    best = {motion, std::move(objects)};
    best_margin = with_objects;
  }
  return best;
}

/// Such a motion takes two objects that agree; or one, if it is a tip that has entered an empty belt.
std::vector<Odometer::Candidate> Stretch::candidates_from_objects(const Arrival& next) const {
  const auto latest = std::ranges::find_if(objects_, &Object::was_just_seen);
  const bool is_lone_tip = std::ranges::count_if(objects_, &Object::was_just_seen) == 1 && is_cut(latest->box);
  std::vector<Odometer::Candidate> candidates;
  for (const Point shift : shifts_of_objects(objects_, next.sightings, odometer_.forwards()))
    candidates.push_back({{shift, odometer_.pose().perspective}, (is_lone_tip ? -1 : -2) * per_object});
  return candidates;
}

/// Whether an object should have shown in both photos. Until the belt's course is known, any might have.
bool Stretch::has_lost_objects(const Arrival& next, const Alignment* at_same_speed) const {
  if (at_same_speed != nullptr) return associate_after(next, *at_same_speed).missing > 0;
  return !next.sightings.empty() || std::ranges::any_of(objects_, &Object::was_just_seen);
}

/// One object on a bare belt could as well be another of its kind, anywhere. And many that agree while their pictures
/// hardly do are others in the same rows and columns.
bool Stretch::may_be_look_alike(const Arrival& next, const Alignment& motion, const Association& association) const {
  constexpr int many = 12;
  if (association.agreeing > many) return motion.correlation < 0.92 && motion.evidence() < 22;
  if (association.agreeing > 1 || next.sightings.empty()) return false;
  std::vector<Box> boxes;
  boxes.reserve(next.sightings.size());
  for (const Sighting& sighting : next.sightings) boxes.push_back(sighting.box);
  constexpr double beyond_chance = 6;
  return odometer_.evidence_outside(boxes, next.view, motion) < beyond_chance;
}

Association Stretch::associate_after(const Arrival& next, const std::optional<Alignment>& motion) const {
  return associate(objects_, next.sightings, odometer_.pose(), odometer_.pose_after(motion),
                   [&](Box box) { return odometer_.is_unchanged(next.view, box); });
}

/// A fixed background looks the same behind other objects, and an empty belt whether it runs or not. The latter is
/// taken to stand only if the photo `is_on_time`: that adds no belt to the lot, and hides no gap in it.
bool Stretch::stands(const View& view, const Association& in_place, bool is_on_time) const {
  const int staying = in_place.agreeing + in_place.restless;
  if (odometer_.knows_course()) {
    if (in_place.agreeing > in_place.restless + in_place.missing + 1) return true;
    if (staying + in_place.missing > 0) return staying > 0 && odometer_.is_unchanged(view);
    const auto [changed, unchanged] = odometer_.textured_cells(view);
    return is_on_time && unchanged > std::max(changed, Odometer::TexturedCells::plenty);
  }
  if (in_place.agreeing == 0 || odometer_.is_blank()) return false;
  // A detector finds the same in the same picture, so other objects show that the picture is a stand-in.
  if (odometer_.is_identical(view)) return in_place.missing == 0;
  return odometer_.is_unchanged(view) && in_place.changed == 0 && in_place.restless < in_place.agreeing;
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
    const bool is_best_view = object.add(sighting, pose, match ? match->path : Path::with_belt);
    if (object.is_removed()) {
      progress.removed.push_back(object.id);
      continue;
    }
    progress.identities[sighting.instance_id] = {
        object.id,    object.sightings,     object.class_name(), object.footprint.area(odometer_.pose().perspective),
        is_best_view, !is_cut(sighting.box)};
  }

  const auto is_gone = [&](const Object& object) {
    return std::abs(pose.travel - object.travel) > longest_reversal + 1;
  };
  for (const Object& object : objects_) {
    if (is_gone(object) && !object.is_removed()) progress.passed.push_back(as_passed(object));
  }
  std::erase_if(objects_, is_gone);
}

void Stretch::list_objects(std::vector<Passed>& passed) const {
  for (const Object& object : objects_) {
    if (!object.is_removed()) passed.push_back(as_passed(object));
  }
}

Passed Stretch::as_passed(const Object& object) const {
  return {object.id, object.first_photo, object.class_name(), object.footprint.area(odometer_.pose().perspective),
          is_lone_photo_};
}

}  // namespace velours::belt
