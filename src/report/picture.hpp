#pragma once

#include <string>
#include <vector>

#include "report/html.hpp"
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

/// Colours by a class's place in `classes`. A class that is not there is white.
std::string colour_of(const std::string& class_name, std::span<const std::string> classes);

Html as_svg(const Picture& picture, std::span<const std::string> classes);

}  // namespace velours::report
