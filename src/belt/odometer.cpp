#include "belt/odometer.hpp"

#include <algorithm>
#include <numeric>

#include "base/frame_name.hpp"
#include "belt/correlation.hpp"

namespace velours::belt {
namespace {

constexpr int most_trust = 8;
/// The squared difference in a cell's texture that a camera's noise may make.
constexpr double noise = 0.2;

double in_cells(Point shift) { return length({shift.x * columns, shift.y * rows}); }

bool is_along(Point shift, Point heading) {
  return std::abs(cross(shift, heading)) < (0.02 + 0.06 * length(shift)) * length(heading);
}

bool is_near(Point shift, Point expected) {
  return length(shift - expected) < 0.03 + 0.2 * length(expected) && is_along(shift, expected);
}

}  // namespace

std::optional<Time> clock_of(const std::string& photo_name, std::optional<Time> time) {
  const auto frame = time ? std::nullopt : FrameName::of(photo_name);
  return frame ? Time(frame->offset) : time;
}

Odometer Odometer::restarted(const View& first) const {
  Odometer next(first);
  next.course_ = course_;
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

/// The less a motion is expected, the more evidence it takes. Unrelated photos seldom reach 7.
double Odometer::evidence_needed(const Alignment& motion, std::span<const Point> expected) const {
  const bool is_expected = std::ranges::any_of(expected, [&](Point shift) { return is_near(motion.shift, shift); });
  if (is_expected && knows_course()) return 3;
  // Two things that merely look alike seldom agree as closely as this.
  const bool is_close = motion.correlation >= (knows_course() ? 0.7 : 0.8);
  if (!knows_course()) return !is_close ? 19 : is_expected ? 7 : 12;
  if (!is_along(motion.shift, course_.heading)) return 24;
  if (!is_close) return 12;
  if (in_cells(motion.shift) < 1.5) return 5;
  const bool should_be_gone = length(expected.back()) > 1;
  return dot(motion.shift, course_.shift) < 0 || should_be_gone ? 10 : 8;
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

  std::vector<Candidate> candidates;
  Alignment likeliest;
  for (const Point start : starts) {
    const Alignment motion = align(key_frame_.texture, next.texture, weights, {start, course_.perspective});
    // No shift at all only means that the light has changed on what is fixed.
    if (in_cells(motion.shift) < 0.1 || motion.evidence() == 0) continue;
    if (motion.evidence() > likeliest.evidence()) likeliest = motion;
    candidates.push_back({motion, motion.evidence() - evidence_needed(motion, expected)});
  }
  if (const Point shift = knows_course() ? expected.back() : Point(); length(shift) > 0) {
    const Alignment at_same_speed{shift, course_.perspective};
    candidates.push_back({at_same_speed, -evidence_needed(at_same_speed, expected)});
  }
  const bool is_likely = likeliest.evidence() >= 4 && likeliest.correlation >= 0.8;
  course_.unconfirmed = is_likely ? std::optional(likeliest.shift) : std::nullopt;
  return candidates;
}

bool Odometer::is_unchanged(const View& next, Box part) const {
  const auto cell_at = [](double place, int cells) {
    return static_cast<int>(std::clamp((place + 0.5) * cells, 0.0, cells - 1.0));
  };
  double difference = 0;
  double allowed = 0;
  for (int y = cell_at(part.y0, rows); y <= cell_at(part.y1, rows); ++y) {
    for (int x = cell_at(part.x0, columns); x <= cell_at(part.x1, columns); ++x) {
      const double before = key_frame_.texture[y * columns + x];
      const double after = next.texture[y * columns + x];
      difference += (after - before) * (after - before);
      allowed += 0.15 * (after * after + before * before) + noise;
    }
  }
  return difference < allowed;
}

bool Odometer::is_blank() const {
  const Grid& texture = key_frame_.texture;
  return std::inner_product(texture.begin(), texture.end(), texture.begin(), 0.0) < noise * FrameSignature::cell_count;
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
  if (!motion) key_frame_.time = next.time;
  if (!motion || in_cells(motion->shift) < 1) return;
  course_ = course_after(*motion);
  course_.trust = std::min(course_.trust + (motion->evidence() > 0 ? 1 : -1), most_trust);
  course_.shift = motion->shift;
  course_.interval = next.time && key_frame_.time ? *next.time - *key_frame_.time : std::chrono::milliseconds();
  key_frame_ = next;
  key_pose_ = pose_;
}

}  // namespace velours::belt
