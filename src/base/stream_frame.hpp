// The file of a frame that a watch took from a camera's stream is called CAMERA.UNIX_MILLISECONDS.frame.jpg.
#pragma once

#include <fmt/format.h>

#include "base/text.hpp"
#include "velours/capture.hpp"

namespace velours {

struct StreamFrame {
  static constexpr std::string_view ending = ".frame.jpg";
  static constexpr std::size_t digits = 13;

  std::string camera;
  Time time;

  /// None for any other photo.
  static std::optional<StreamFrame> of(std::string_view name) {
    if (!name.ends_with(ending)) return std::nullopt;
    name.remove_prefix(name.rfind('/') + 1);
    name.remove_suffix(ending.size());
    const std::size_t dot = name.rfind('.');
    if (dot == std::string_view::npos || name.size() - dot - 1 != digits ||
        name.find_first_not_of("0123456789", dot + 1) != std::string_view::npos)
      return std::nullopt;
    const auto milliseconds = static_cast<std::int64_t>(parse_number(name.substr(dot + 1)).value());
    return StreamFrame{std::string(name.substr(0, dot)), Time(std::chrono::milliseconds(milliseconds))};
  }

  [[nodiscard]] std::string file_name() const {
    return fmt::format("{}.{:0{}}{}", camera, time.time_since_epoch().count(), digits, ending);
  }
};

}  // namespace velours
