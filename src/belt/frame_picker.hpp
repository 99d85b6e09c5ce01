#pragma once

#include "belt/odometer.hpp"

namespace velours::belt {

/// Picks a video's frames so that the belt moves by at most half a frame from one to the next. Until the belt is seen
/// to move, it picks the first of each second. docs/video.md has the rules.
class FramePicker {
 public:
  using Offset = std::chrono::milliseconds;

  /// Whether a frame is worth looking at, given the latest that was.
  [[nodiscard]] bool wants(Offset time) const { return !latest_ || time - *latest_ >= stride(); }
  /// Takes the frames in their order.
  void add(Offset time, const FrameSignature& signature);
  /// One that cannot be decoded is picked only where no other stands in for it, so that it fails by name.
  void add_damaged(Offset time);
  /// After the video's last frame.
  std::vector<Offset> picks() &&;

 private:
  enum class Change { moved, none, unknown };

  Change follow(const View& view, double seconds);
  [[nodiscard]] Offset stride() const;
  [[nodiscard]] double distance_since_pick() const;
  [[nodiscard]] bool starts_second(Offset time) const;
  void pick(Offset time);

  std::vector<Offset> picks_;
  std::optional<Offset> latest_;
  std::optional<Offset> stands_since_;
  std::optional<Odometer> odometer_;
  double speed_ = 0;           // in frames a second; 0 until the belt has moved
  bool is_well_seen_ = false;  // so much moved last time that it would show if it went on
  Point picked_position_;
  double assumed_distance_ = 0;  // since the latest pick, where the pictures told nothing
};

}  // namespace velours::belt
