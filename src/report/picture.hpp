#pragma once

#include <string>
#include <vector>

#include "velours/instances.hpp"
#include "velours/photo.hpp"

namespace velours::report {

struct Outline {
  std::string class_name;
  float score = 0;
  std::string path;  ///< SVG path data, in the picture's pixels.
  Point label;       ///< Where its name goes.
};

/// A photo at the page's size, with its objects' outlines kept apart so that they stay sharp.
struct Picture {
  std::string name;
  Size size;
  std::string jpeg;
  std::vector<Outline> outlines;
};

Picture draw_picture(const Photo& photo, const Instances& instances);

}  // namespace velours::report
