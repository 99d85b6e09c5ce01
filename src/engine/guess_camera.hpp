#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/name_order.hpp"
#include "velours/photo.hpp"

namespace velours {

/// Gives a photo that has no camera one such as "line2, Basler acA2500, 1920×1080".
inline void guess_camera(PhotoInfo& photo, const Capture& capture) {
  if (!photo.camera.empty()) return;
  std::vector<std::string> parts{std::string(folder_in(photo.name)), capture.camera_model};
  if (capture.size.area() > 0) parts.push_back(fmt::format("{}×{}", capture.size.width, capture.size.height));
  std::erase(parts, "");
  photo.camera = fmt::to_string(fmt::join(parts, ", "));
  photo.camera_is_guessed = true;
}

}  // namespace velours
