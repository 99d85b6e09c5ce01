#include "belt/frame_picker.hpp"

#include <utility>

namespace velours::belt {
namespace {

/// In frames. Any object up to half a frame long is then seen whole.
constexpr double longest_step = 0.5;

double in_frames(Point shift) { return std::max(std::abs(shift.x), std::abs(shift.y)); }

double in_seconds(FramePicker::Offset time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

void FramePicker::add(Offset time, const FrameSignature& signature) {
  const View view{texture_of(signature), Time(time)};
  const std::optional<Offset> before = std::exchange(latest_, time);
  if (!odometer_) {
    odometer_.emplace(view);
    if (picks_.empty() || starts_second(time)) pick(time);
    return;
  }
  const bool was_followed = is_well_seen_ && odometer_->knows_course();
  const bool has_news = distance_since_pick() > longest_step / 5;
  const Change change = follow(view, in_seconds(time - *before));
  // Where a recording jumps, the frames on either side are the last and the first to show their belt.
  const bool has_jumped = change == Change::unknown && was_followed;
  if (has_jumped && has_news) pick(*before);
  const double next_step = speed_ * in_seconds(std::max(stride(), time - *before));
  const bool stands = change == Change::none && is_well_seen_;
  stands_since_ = stands ? std::optional(stands_since_.value_or(time)) : std::nullopt;
  // The belt may speed up, and the next frame come later than the stride.
  const bool would_go_too_far = !stands && distance_since_pick() + 1.5 * next_step > longest_step;
  if (has_jumped || would_go_too_far || ((speed_ == 0 || change == Change::unknown) && starts_second(time))) pick(time);
}

FramePicker::Change FramePicker::follow(const View& view, double seconds) {
  const Point before = odometer_->pose().position;
  const std::vector<Odometer::Candidate> candidates = odometer_->measure(view);
  const auto best = std::ranges::max_element(candidates, {}, &Odometer::Candidate::margin);
  if (best != candidates.end() && best->margin >= 0) {
    const Alignment& motion = best->motion;
    odometer_->advance(view, motion);
    const double distance = in_frames(odometer_->pose().position - before);
    constexpr double noise = 0.002;
    if (odometer_->knows_course() && distance > noise) speed_ = distance / seconds;
    constexpr double plain_evidence = 25;
    // Against the key frame, a belt that has just stopped still shows its last shift.
    if (distance <= noise) return Change::none;
    is_well_seen_ = motion.evidence() > plain_evidence;
    return Change::moved;
  }
  const bool is_unchanged = odometer_->is_unchanged(view);
  // An empty belt may run on unseen.
  if (!is_unchanged || !is_well_seen_) assumed_distance_ += speed_ * seconds;
  if (is_unchanged) {
    odometer_->advance(view, std::nullopt);
    return Change::none;
  }
  assumed_distance_ = distance_since_pick();
  picked_position_ = {};
  odometer_ = odometer_->restarted(view);
  is_well_seen_ = false;
  return Change::unknown;
}

void FramePicker::add_damaged(Offset time) {
  const bool is_alone = speed_ == 0 || time - *latest_ > std::chrono::seconds(1);
  if (picks_.empty() || (is_alone && starts_second(time))) picks_.push_back(time);
}

std::vector<FramePicker::Offset> FramePicker::picks() && {
  // A stop at the end may be a frozen picture. Its first and last frame show that, and for how long.
  if (stands_since_ && *latest_ - *stands_since_ > std::chrono::seconds(1)) pick(*stands_since_);
  if (speed_ > 0 && (distance_since_pick() > 0.01 || starts_second(*latest_))) pick(*latest_);
  return std::move(picks_);
}

FramePicker::Offset FramePicker::stride() const {
  constexpr double frames_between_looks = 0.05;
  constexpr double longest_seconds = 0.2;
  return Offset(speed_ > 0 ? std::lround(1000 * std::min(frames_between_looks / speed_, longest_seconds)) : 0);
}

double FramePicker::distance_since_pick() const {
  return in_frames(odometer_->pose().position - picked_position_) + assumed_distance_;
}

bool FramePicker::starts_second(Offset time) const {
  return floor<std::chrono::seconds>(time) > floor<std::chrono::seconds>(picks_.back());
}

void FramePicker::pick(Offset time) {
  if (picks_.empty() || time > picks_.back()) picks_.push_back(time);
  picked_position_ = odometer_->pose().position;
  assumed_distance_ = 0;
}

}  // namespace velours::belt
