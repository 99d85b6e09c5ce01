#pragma once

#include "belt/stretch.hpp"
#include "quality/report/picture.hpp"

namespace velours::report {

/// One of several overlapping photos.
struct Exposure {
  Image pixels;  ///< At any scale.
  Instances instances;
  std::map<int, belt::Identity> identities;
  belt::Pose pose;
};

/// The belt that the photos show, as one picture with the belt's length across it, and each object outlined once.
/// `classes` gets the class of each object.
Picture unroll(std::span<const Exposure> photos, std::vector<std::string>& classes);

}  // namespace velours::report
