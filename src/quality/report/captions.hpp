#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

#include "velours/capture.hpp"

namespace velours::report {

/// What the page calls a photo.
class Captions {
 public:
  /// `zone` is as in PhotoInfo. Without one, times are the machine's.
  explicit Captions(const std::string& zone = {});

  /// Its time, such as "2026-06-01 06:05:00"; or else its file's name, without the middle of a long one.
  [[nodiscard]] std::string of(const std::string& photo, std::optional<Time> time) const;

 private:
  absl::TimeZone zone_;
};

}  // namespace velours::report
