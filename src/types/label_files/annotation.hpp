// An object as a labelling tool drew it, whatever the file format.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "velours/instances.hpp"

namespace velours::labels {

/// Two opposite corners, in any order.
struct Corners {
  Point first;
  Point second;
};

struct Annotation {
  std::string class_name;
  std::vector<Polygon> polygons = {};
  std::optional<Mask> painted = {};
  /// Without polygons or paint, it stands for the outline.
  std::optional<Corners> box = {};
  float score = 1;
  bool crowd = false;
  bool is_from_cvat = false;  ///< CVAT sets `crowd` on every painted mask.
  /// The polygons and the box run from 0 to 1 across the photo.
  bool in_fractions = false;

  [[nodiscard]] bool is_box_only() const { return polygons.empty() && !painted; }
  /// Sets the box, or its polygon if it is turned about its centre. Angles are in degrees, clockwise on screen.
  void set_rectangle(Corners corners, double angle = 0);
  void add_ellipse(Point centre, Point radii, double angle = 0);
  /// Makes one object of two shapes.
  void join(Annotation other);

  /// Throws Error if it makes no sense in a photo of this size.
  [[nodiscard]] Instance in_photo(Size size) const;
};

/// The pixels of `area`, from lengths of background and object in turn along its rows.
std::vector<Run> runs_along_rows(std::span<const std::uint32_t> lengths, Rect area);

/// What an EXIF orientation from 5 to 8 makes of instances that were drawn on the stored pixels.
Instances turned_upright(Instances stored, int orientation);

}  // namespace velours::labels
