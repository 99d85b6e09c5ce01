#include "belt/odometer.hpp"

#include <algorithm>
#include <numeric>

#include "base/frame_name.hpp"
#include "belt/correlation.hpp"

namespace velours::belt {
namespace {

constexpr int most_trust = 8;
constexpr double key_frame_spacing = 2.5;  // in cells
/// The squared difference in a cell's texture that a camera's noise may make.
constexpr double noise = 0.2;

double in_cells(Point shift) { return length({shift.x * columns, shift.y * rows}); }

bool is_along(Point shift, Point heading) {
  return std::abs(cross(shift, heading)) < (0.02 + 0.06 * length(shift)) * length(heading);
}

/// Most cameras are mounted so that the belt runs along the picture's rows or columns.
bool is_upright(Point shift) { return is_along(shift, {1, 0}) || is_along(shift, {0, 1}); }

/// Calls `visit` with each cell that lies in a box, or within `margin` cells of it.
void for_cells_in(Box box, int margin, const auto& visit) {
  const auto cell_at = [](double place, int cells, int offset) {
    return static_cast<int>(std::clamp((place + 0.5) * cells + offset, 0.0, cells - 1.0));
  };
  for (int y = cell_at(box.y0, rows, -margin); y <= cell_at(box.y1, rows, margin); ++y) {
    for (int x = cell_at(box.x0, columns, -margin); x <= cell_at(box.x1, columns, margin); ++x) visit(y * columns + x);
  }
}

/// A pattern that repeats fits several shifts about as well, and then proves none of them.
bool has_rival(const Alignment& motion, std::span<const Alignment> all) {
  return std::ranges::any_of(all, [&](const Alignment& other) {
    return in_cells(other.shift - motion.shift) > 2 && other.evidence() > motion.evidence() / 2 &&
           1 - other.correlation < 2 * (1 - motion.correlation);
  });
}

}  // namespace

std::optional<Time> clock_of(const std::string& photo_name, std::optional<Time> time) {
  const auto frame = time ? std::nullopt : FrameName::of(photo_name);
  return frame ? Time(frame->offset) : time;
}

Odometer Odometer::restarted(const View& first) const {
  Odometer next(first);
  next.course_ = course_;
  next.course_.unconfirmed = suggested_;
  next.pose_ = next.key_pose_ = {.position = {}, .direction = pose_.direction, .perspective = pose_.perspective};
  return next;
}

std::vector<Point> Odometer::expected_shifts(const View& next) const {
  if (!knows_course()) return course_.unconfirmed ? std::vector{*course_.unconfirmed} : std::vector<Point>();
  std::vector<Point> shifts{course_.shift};
  if (next.time && key_frame_.time && course_.interval.count() > 0) {
    const Point at_same_speed =
        std::chrono::duration<double>(*next.time - *key_frame_.time) / course_.interval * course_.shift;
    // Times in whole seconds may be one off, but beyond that the photos are simply further apart.
    if (*next.time - *key_frame_.time > course_.interval + std::chrono::seconds(1)) shifts.clear();
    shifts.push_back(at_same_speed);
  }
  return shifts;
}

bool Odometer::is_expected(Point shift, std::span<const Point> expected) const {
  const double tolerance = knows_course() ? 1 : is_upright(shift) ? 0.4 : 0.1;
  return std::ranges::any_of(expected, [&](Point due) {
    return length(shift - due) < tolerance * (0.03 + 0.2 * length(due)) && is_along(shift, due);
  });
}

/// The less a motion is expected, the more evidence it takes. Unrelated photos seldom reach 7.
double Odometer::evidence_needed(const Alignment& motion, std::span<const Point> expected) const {
  const bool is_due = is_expected(motion.shift, expected);
  if (is_due && knows_course()) return 3;
  // Two things that merely look alike seldom agree as closely as this.
  const bool is_close = motion.correlation >= (knows_course() ? 0.7 : 0.8);
  if (!knows_course() && is_due) return is_close ? 7 : 11;
  if (!knows_course() && !is_upright(motion.shift)) return 24;
  if (!knows_course()) return !is_close ? 19 : motion.overlaps_widely() || motion.correlation > 0.98 ? 12 : 16;
  if (!is_along(motion.shift, course_.heading)) return 24;
  if (is_overdue(expected.back())) return is_close ? 14 : 19;
  if (!is_close) return 12;
  if (in_cells(motion.shift) < 1.5) return 5;
  return dot(motion.shift, course_.shift) < 0 ? 10 : 8;
}

std::vector<Odometer::Candidate> Odometer::measure(const View& next) {
  const Grid weights = change_between(key_frame_.texture, next.texture);
  const std::vector<Point> expected = expected_shifts(next);
  const auto from_above = [&](const Grid& grid) { return rectified(grid, course_.perspective); };
  std::vector<Point> starts =
      correlation_peaks(from_above(key_frame_.texture), from_above(next.texture), from_above(weights));
  for (const Point shift : expected) {
    if (std::ranges::none_of(starts, [&](Point start) { return in_cells(start - shift) < 1; })) starts.push_back(shift);
  }

  std::vector<Alignment> motions;
  for (const Point start : starts) {
    const Alignment motion = align(key_frame_.texture, next.texture, weights, {start, course_.perspective});
    // No shift at all only means that the light has changed on what is fixed.
    if (in_cells(motion.shift) >= 0.1 && motion.evidence() > 0) motions.push_back(motion);
  }

  std::vector<Candidate> candidates;
  Alignment likeliest;
  for (const Alignment& motion : motions) {
    if (!knows_course() && has_rival(motion, motions)) continue;
    if (motion.evidence() > likeliest.evidence()) likeliest = motion;
    candidates.push_back({motion, motion.evidence() - evidence_needed(motion, expected),
                          !knows_course() && !is_expected(motion.shift, expected)});
  }
  if (const Point shift = knows_course() ? expected.back() : Point(); length(shift) > 0) {
    const Alignment at_same_speed{shift, course_.perspective};
    candidates.push_back({at_same_speed, -evidence_needed(at_same_speed, expected)});
  }
  const bool is_likely = likeliest.evidence() >= (likeliest.correlation >= 0.8 ? 4 : 8);
  course_.unconfirmed.reset();
  suggested_ = is_likely ? std::optional(likeliest.shift) : std::nullopt;
  return candidates;
}

double Odometer::evidence_outside(std::span<const Box> parts, const View& next, const Alignment& motion) const {
  Grid weights = change_between(key_frame_.texture, next.texture);
  constexpr int reach_of_the_filter = 3;
  for (const Box part : parts) for_cells_in(part, reach_of_the_filter, [&](int cell) { weights[cell] = 0; });
  return align(key_frame_.texture, next.texture, weights, {motion.shift, motion.perspective}).evidence();
}

bool Odometer::is_unchanged(const View& next, Box part) const {
  double difference = 0;
  double allowed = 0;
  for_cells_in(part, 0, [&](int cell) {
    const double before = key_frame_.texture[cell];
    const double after = next.texture[cell];
    difference += (after - before) * (after - before);
    allowed += 0.15 * (after * after + before * before) + noise;
  });
  return difference < allowed;
}

bool Odometer::is_blank() const {
  const Grid& texture = key_frame_.texture;
  return std::inner_product(texture.begin(), texture.end(), texture.begin(), 0.0) < noise * FrameSignature::cell_count;
}

Odometer::TexturedCells Odometer::textured_cells(const View& next) const {
  const Grid change = change_between(key_frame_.texture, next.texture);
  TexturedCells cells;
  for (std::size_t cell = 0; cell < change.size(); ++cell) {
    const double weaker = std::min(std::abs(key_frame_.texture[cell]), std::abs(next.texture[cell]));
    if (weaker * weaker > noise) ++(change[cell] > 0.5 ? cells.changed : cells.unchanged);
  }
  return cells;
}

Odometer::Course Odometer::course_after(const Alignment& motion) const {
  Course course = course_;
  if (length(key_pose_.position) == 0 && !is_along(motion.shift, course.heading)) course.heading = {};
  course.heading = 0.95 * course.heading + (dot(motion.shift, course.heading) < 0 ? -1 : 1) * motion.shift;
  // The longer a shift and the more texture, the better it shows the perspective. Older ones fade, as a camera may be
  // knocked.
  constexpr double longest_memory = 3;
  const double weight = length(motion.shift) * std::min(motion.cells / 100, 1.0);
  course.distance = std::min(course.distance + weight, longest_memory);
  Point& tilt = course.perspective.tilt;
  tilt = tilt + weight / (course.distance + 0.05) * (motion.perspective.tilt - tilt);
  return course;
}

Pose Odometer::pose_after(const std::optional<Alignment>& motion) const {
  if (!motion) return pose_;
  const Course course = course_after(*motion);
  const Point direction = 1 / length(course.heading) * course.heading;
  return {key_pose_.position + motion->shift, key_pose_.travel + dot(motion->shift, direction), direction,
          course.perspective};
}

void Odometer::advance(const View& next, const std::optional<Alignment>& motion) {
  pose_ = pose_after(motion);
  if (!motion) stand(next.time);
  // The light may change during a stop.
  if (!motion && !is_unchanged(next)) std::tie(key_frame_, key_pose_) = std::tie(next, pose_);
  if (!motion || in_cells(motion->shift) < key_frame_spacing) return;
  if (!is_along(motion->shift, course_.heading)) course_.trust = 0;
  course_ = course_after(*motion);
  course_.trust = std::min(course_.trust + (motion->evidence() > 0 ? 1 : -1), most_trust);
  course_.unconfirmed = course_.shift = motion->shift;
  course_.interval = next.time && key_frame_.time ? *next.time - *key_frame_.time : std::chrono::milliseconds();
  key_frame_ = next;
  key_pose_ = pose_;
}

}  // namespace velours::belt
