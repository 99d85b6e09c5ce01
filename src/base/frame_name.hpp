// A frame of a video goes by `VIDEO#t=SECONDS`, with three decimals, as a media fragment does.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "base/text.hpp"

namespace velours {

struct FrameName {
  static constexpr std::string_view mark = "#t=";

  std::string video;
  std::chrono::milliseconds offset;

  /// None for a photo.
  static std::optional<FrameName> of(std::string_view name) {
    const std::size_t at = name.rfind(mark);
    if (at == std::string_view::npos) return std::nullopt;
    const std::optional<double> seconds = parse_number(name.substr(at + mark.size()));
    if (!seconds || *seconds < 0 || *seconds > 1e9) return std::nullopt;
    return FrameName{std::string(name.substr(0, at)), std::chrono::milliseconds(std::llround(1000 * *seconds))};
  }

  [[nodiscard]] std::string text() const {
    return fmt::format("{}{}{}.{:03}", video, mark, offset.count() / 1000, offset.count() % 1000);
  }
};

}  // namespace velours
