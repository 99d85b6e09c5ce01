#include "belt/footprint.hpp"

namespace velours::belt {
namespace {

/// In pixels, with parts of those at the box's sides.
double area_within(const Mask& mask, Box box) {
  const auto [width, height] = mask.size();
  const auto overlap = [](double low, double high, double from, double to, int pixels) {
    return std::max(std::min(high, (to + 0.5) * pixels) - std::max(low, (from + 0.5) * pixels), 0.0);
  };
  double area = 0;
  for (const auto& [y, x0, x1] : mask.runs())
    area += overlap(x0, x1, box.x0, box.x1, width) * overlap(y, y + 1, box.y0, box.y1, height);
  return area;
}

/// The upper one of two.
double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

void Footprint::add(const Mask& mask, Box box, Point shift, const Pose& pose) {
  const auto pixels = static_cast<double>(mask.size().area());
  const double area = static_cast<double>(mask.area()) / pixels;
  const double scale = pose.perspective.belt_area_at(centre_of(box));
  if (hull_) {
    // Only the end that is in view matters, however long the object is.
    hull_ = common(moved(*hull_, shift, pose.perspective), grown(frame, 1));
    const Box seen = seen_before(box, pose);
    if (common(seen, box) != box) pieced_area_ += scale * (area - area_within(mask, seen) / pixels);
  } else {
    pieced_area_ = scale * area;
    least_travel_ = most_travel_ = pose.travel;
  }
  hull_ = hull_of(hull_.value_or(box), box);
  extent_ = {std::max<double>(extent_.x, hull_->width()), std::max<double>(extent_.y, hull_->height())};
  largest_area_ = std::max(largest_area_, scale * area);
  least_travel_ = std::min(least_travel_, pose.travel);
  most_travel_ = std::max(most_travel_, pose.travel);

  // Views from one place count as one, so that a stop does not outvote the others.
  constexpr std::size_t most_views = 32;
  const bool has_moved = views_.empty() || std::abs(pose.travel - latest_view_travel_) >= 1.0 / most_views;
  if (is_cut(box) || !has_moved || views_.size() == most_views) return;
  views_.push_back({box, area});
  latest_view_travel_ = pose.travel;
}

/// What lies in the earlier views' hull, and was in their frames.
Box Footprint::seen_before(Box box, const Pose& pose) const {
  const double beyond = pose.travel - std::clamp(pose.travel, least_travel_, most_travel_);
  const Point sideways = slack * Point{std::abs(pose.direction.y), std::abs(pose.direction.x)};
  const Box hull = box_between(Point{hull_->x0, hull_->y0} - sideways, Point{hull_->x1, hull_->y1} + sideways);
  return common(hull, earlier_view(box, beyond * pose.direction, pose.perspective));
}

double Footprint::area(Perspective perspective) const {
  std::vector<double> all;
  std::vector<double> whole;
  bool may_be_longer = false;  // than what a hood leaves open
  for (const auto& [box, in_picture] : views_) {
    const double area = all.emplace_back(perspective.belt_area_at(centre_of(box)) * in_picture);
    const auto spans = [](double side, double extent) { return side + 2 * slack > 0.85 * extent; };
    if (spans(box.width(), extent_.x) && spans(box.height(), extent_.y) && area > 0.75 * largest_area_)
      whole.push_back(area);
    may_be_longer |= std::max(box.width(), box.height()) > 0.5F;
  }
  // Views that mostly agree outweigh one in which the object has rolled, or was taken for one with its neighbour.
  if (all.size() > 2 && !may_be_longer) {
    const double median = median_of(all);
    const auto alike = std::ranges::count_if(all, [&](double area) { return std::abs(area - median) < 0.15 * median; });
    if (2 * alike > std::ssize(all)) return median;
  }
  return whole.empty() ? std::max(pieced_area_, largest_area_) : median_of(std::move(whole));
}

}  // namespace velours::belt
