#include "belt/object.hpp"

#include <algorithm>

namespace velours::belt {
namespace {

/// The part of a box in pixels that lies in the photo.
Box box_in_frame(Box box, Size photo) {
  const auto corner = [&](float x, float y) {
    const Point point = in_frame({x, y}, photo);
    return Point{std::clamp(point.x, -0.5, 0.5), std::clamp(point.y, -0.5, 0.5)};
  };
  return box_between(corner(box.x0, box.y0), corner(box.x1, box.y1));
}

/// Any whole view is better than a cut one. Among those, the surer and the more central is better.
float quality_of(const Sighting& sighting) {
  if (is_cut(sighting.box)) return sighting.box.area();
  return 2 + sighting.score / 4 - static_cast<float>(length(centre_of(sighting.box)));
}

}  // namespace

Sighting Sighting::of(const Instance& instance, Size photo) {
  const bool has_box = instance.box.width() > 0 && instance.box.height() > 0;
  return {instance.id,          instance.class_name,
          instance.score,       box_in_frame(has_box ? instance.box : Box::of(instance.mask.bounds()), photo),
          &instance.mask,       instance.track.has_value(),
          instance.is_corrected};
}

Sighting Sighting::of(const Crop& crop, Size photo) {
  return {crop.instance_id, crop.class_name, 1, box_in_frame(Box::of(crop.rect), photo), nullptr, false,
          crop.is_corrected};
}

bool Object::add(const Sighting& sighting, const Pose& pose, Path path) {
  vote(sighting);
  const Point shift = path == Path::with_belt ? pose.position - position : centre_of(sighting.box) - centre_of(box);
  if (sighting.mask != nullptr && path != Path::fixed) footprint.add(*sighting.mask, sighting.box, shift, pose);
  ++sightings;
  box = sighting.box;
  position = pose.position;
  travel = pose.travel;
  was_just_seen = true;

  // A view that is hardly better is not worth drawing again.
  const float quality = quality_of(sighting);
  if (quality <= 1.01F * best_view_) return false;
  best_view_ = quality;
  return true;
}

void Object::vote(const Sighting& sighting) {
  if (is_corrected_ && !sighting.is_corrected) return;
  is_corrected_ = sighting.is_corrected;
  if (sighting.is_voted || sighting.is_corrected) votes_.clear();
  auto vote = std::ranges::find(votes_, sighting.class_name, &decltype(votes_)::value_type::first);
  if (vote == votes_.end()) vote = votes_.emplace(votes_.end(), sighting.class_name, 0);
  vote->second += sighting.score * sighting.box.area();
}

const std::string& Object::class_name() const {
  return std::ranges::max_element(votes_, {}, &decltype(votes_)::value_type::second)->first;
}

}  // namespace velours::belt
