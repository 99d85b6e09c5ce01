#include "belt/object.hpp"

#include <algorithm>

namespace velours::belt {
namespace {

Box box_between(Point low, Point high) {
  return {static_cast<float>(low.x), static_cast<float>(low.y), static_cast<float>(high.x), static_cast<float>(high.y)};
}

/// The part of a box in pixels that lies in the photo.
Box box_in_frame(Box box, Size photo) {
  const auto corner = [&](float x, float y) {
    const Point point = in_frame({x, y}, photo);
    return Point{std::clamp(point.x, -0.5, 0.5), std::clamp(point.y, -0.5, 0.5)};
  };
  return box_between(corner(box.x0, box.y0), corner(box.x1, box.y1));
}

/// The pixels of a mask that were beyond the frame's edge before they moved by `shift`.
double area_that_entered(const Mask& mask, Point shift) {
  const auto [width, height] = mask.size();
  const auto overlap = [](double low, double high, double from, double span) {
    return std::max(std::min(high, from + span) - std::max(low, from), 0.0);
  };
  double seen = 0;
  for (const auto& [y, x0, x1] : mask.runs())
    seen += overlap(x0, x1, shift.x * width, width) * overlap(y, y + 1, shift.y * height, height);
  return static_cast<double>(mask.area()) - seen;
}

/// Any whole view is better than a cut one. Among those, the surer and the more central is better.
float quality_of(const Sighting& sighting) {
  if (is_cut(sighting.box)) return sighting.box.area();
  return 2 + sighting.score / 4 - static_cast<float>(length(centre_of(sighting.box)));
}

}  // namespace

Sighting Sighting::of(const Instance& instance, Size photo) {
  const bool has_box = instance.box.width() > 0 && instance.box.height() > 0;
  return {instance.id,    instance.class_name,
          instance.score, box_in_frame(has_box ? instance.box : Box::of(instance.mask.bounds()), photo),
          &instance.mask, instance.track.has_value()};
}

Sighting Sighting::of(const Crop& crop, Size photo) {
  return {crop.instance_id, crop.class_name, 1, box_in_frame(Box::of(crop.rect), photo)};
}

Point centre_of(Box box) { return {(box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2}; }

bool is_cut(Box box) { return std::max({-box.x0, -box.y0, box.x1, box.y1}) > 0.49F; }

Box moved(Box box, Point shift, Perspective perspective) {
  // The middles of the sides: corners would make a box grow each time that it is sheared.
  const Point centre = centre_of(box);
  const auto side = [&](double x, double y) { return perspective.moved({x, y}, shift); };
  return box_between({side(box.x0, centre.y).x, side(centre.x, box.y0).y},
                     {side(box.x1, centre.y).x, side(centre.x, box.y1).y});
}

bool Object::add(const Sighting& sighting, const Pose& pose, bool is_fixture) {
  vote(sighting);
  if (sighting.mask != nullptr && !is_fixture) measure(sighting, pose);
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
  if (sighting.is_voted) votes_.clear();
  auto vote = std::ranges::find(votes_, sighting.class_name, &decltype(votes_)::value_type::first);
  if (vote == votes_.end()) vote = votes_.emplace(votes_.end(), sighting.class_name, 0);
  vote->second += sighting.score * sighting.box.area();
}

void Object::measure(const Sighting& sighting, const Pose& pose) {
  const Mask& mask = *sighting.mask;
  const Point centre = centre_of(sighting.box);
  const double pixel = pose.perspective.belt_area_at(centre) / static_cast<double>(mask.size().area());
  const auto pixels = static_cast<double>(mask.area());
  if (sightings == 0) {
    least_travel_ = most_travel_ = pose.travel;
    pieced_area_ = is_cut(sighting.box) ? pixel * pixels : 0;
  }
  if (!is_cut(sighting.box)) {
    // Views from one place count as one, so that a stop does not outvote the others.
    constexpr std::size_t most_views = 32;
    if (whole_views_.size() == most_views) return;
    if (!whole_views_.empty() && std::abs(pose.travel - latest_whole_travel_) < 1.0 / most_views) return;
    whole_views_.push_back({centre, pixels / static_cast<double>(mask.size().area())});
    latest_whole_travel_ = pose.travel;
  } else if (whole_views_.empty() && (pose.travel < least_travel_ || pose.travel > most_travel_)) {
    const Point shift = (pose.travel - std::clamp(pose.travel, least_travel_, most_travel_)) * pose.direction;
    pieced_area_ += pixel * area_that_entered(mask, centre - pose.perspective.moved(centre, -1 * shift));
    least_travel_ = std::min(least_travel_, pose.travel);
    most_travel_ = std::max(most_travel_, pose.travel);
  }
}

const std::string& Object::class_name() const {
  return std::ranges::max_element(votes_, {}, &decltype(votes_)::value_type::second)->first;
}

double Object::area(Perspective perspective) const {
  if (whole_views_.empty()) return pieced_area_;
  std::vector<double> areas;
  areas.reserve(whole_views_.size());
  for (const auto& [centre, area] : whole_views_) areas.push_back(perspective.belt_area_at(centre) * area);
  std::ranges::sort(areas);
  const double median = areas[areas.size() / 2];
  // A view can be clear of the frame's edge, and yet half hidden by a guard.
  return pieced_area_ > 1.25 * median ? pieced_area_ : median;
}

}  // namespace velours::belt
