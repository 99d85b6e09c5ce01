#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "belt/alignment.hpp"
#include "velours/photo.hpp"

namespace velours::belt {

/// A photo, as far as the belt's motion goes.
struct View {
  Grid texture;
  std::optional<Time> time;  ///< Only its distance from other times matters.
};

/// The photo's time; or else, of a video's frame, its place in the video.
std::optional<Time> clock_of(const std::string& photo_name, std::optional<Time> time);

/// Where the belt is at one photo of a stretch.
struct Pose {
  Point position;     ///< How far it has moved on its plane since the stretch's first photo.
  double travel = 0;  ///< The same along `direction`.
  Point direction;    ///< A unit vector along the belt. Zero until it has moved.
  Perspective perspective;
};

/// Whether a belt that has kept its speed, and so moved by `expected`, shows nothing of the photo before.
inline bool is_overdue(Point expected) { return length(expected) > 1; }

/// Measures how far one camera's belt moves from photo to photo. docs/tracking.md has the method.
class Odometer {
 public:
  explicit Odometer(const View& first) : key_frame_(first) {}

  /// For a photo that does not overlap the earlier ones. What is known of the belt's course is kept.
  [[nodiscard]] Odometer restarted(const View& first) const;

  struct Candidate {
    Alignment motion;
    double margin = 0;        ///< How much more evidence the pictures give than such a motion needs.
    bool is_a_first = false;  ///< No earlier photo speaks for it.
  };

  /// The ways in which the belt may have moved. If its course is known, the last is that it has kept its speed, for
  /// which the pictures give no evidence.
  std::vector<Candidate> measure(const View& next);
  /// The evidence for a motion from what lies outside some parts of the frame.
  [[nodiscard]] double evidence_outside(std::span<const Box> parts, const View& next, const Alignment& motion) const;
  /// Whether the picture is as it was within `part` of the frame.
  [[nodiscard]] bool is_unchanged(const View& next, Box part = {-0.5, -0.5, 0.5, 0.5}) const;
  /// Whether it is so to the last bit, which a working camera never gives.
  [[nodiscard]] bool is_identical(const View& next) const { return next.texture == key_frame_.texture; }
  [[nodiscard]] bool is_blank() const;

  /// Of the cells that have texture in both pictures.
  struct TexturedCells {
    /// With so many changed, any overlap would be found.
    static constexpr int plenty = FrameSignature::cell_count / 20;

    int changed = 0;
    int unchanged = 0;
  };
  [[nodiscard]] TexturedCells textured_cells(const View& next) const;

  /// Without a `motion`, the belt stands.
  [[nodiscard]] Pose pose_after(const std::optional<Alignment>& motion) const;
  void advance(const View& next, const std::optional<Alignment>& motion);
  /// The belt has stood until then.
  void stand(std::optional<Time> time) { key_frame_.time = time; }
  /// For a photo that should have overlapped, and did not.
  void distrust() { course_.trust = std::max(course_.trust - 1, 0); }

  [[nodiscard]] const Pose& pose() const { return pose_; }
  /// The pose's direction, turned the way that the belt last moved.
  [[nodiscard]] Point forwards() const { return (dot(course_.shift, pose_.direction) < 0 ? -1 : 1) * pose_.direction; }
  /// Whether enough recent photos have overlapped to expect that the next one will.
  [[nodiscard]] bool knows_course() const { return course_.trust >= 2; }

 private:
  /// What the photos so far have shown of the camera and its belt.
  struct Course {
    Point shift;  ///< From one key frame to the next, lately.
    std::chrono::milliseconds interval = {};
    Point heading;  ///< The sum of the recent shifts, each turned forwards.
    Perspective perspective;
    double distance = 0;  ///< Over which the perspective is known.
    int trust = 0;
    std::optional<Point> unconfirmed;  ///< A shift that the latest photo suggested, but did not prove.
  };

  [[nodiscard]] Course course_after(const Alignment& motion) const;
  [[nodiscard]] std::vector<Point> expected_shifts(const View& next) const;
  [[nodiscard]] bool is_expected(Point shift, std::span<const Point> expected) const;
  [[nodiscard]] double evidence_needed(const Alignment& motion, std::span<const Point> expected) const;

  // Photos are held against the key frame until the belt has moved by some cells, so that small errors do not add up.
  View key_frame_;
  Pose key_pose_;
  Pose pose_;
  Course course_;
  std::optional<Point> suggested_;  // by the photo that was last measured
};

}  // namespace velours::belt
