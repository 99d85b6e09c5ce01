// When a photo was taken, and by what.
#pragma once

#include <chrono>
#include <string>

#include "velours/geometry.hpp"

namespace velours {

using Time = std::chrono::sys_time<std::chrono::milliseconds>;

struct TimeSpan {
  Time start;
  Time end;
};

/// Why a photo's time may be off.
enum class TimeDoubt {
  none,
  repeated_hour,  ///< The clocks showed it twice, and the order of the names chose.
  skipped_hour,   ///< The clocks skipped it.
  wrong_clock,    ///< The camera's time could not be right, so this is when the photo reached a watch.
};

/// What a photo's file says of how it was taken. A job stores it, so that summing up again opens no photo.
struct Capture {
  Size size;
  std::string camera_time = {};   ///< As Photo::camera_time.
  std::string camera_model = {};  ///< As Photo::camera_model.
};

}  // namespace velours
