#pragma once

#include "quality/statistics/series.hpp"

namespace velours {

/// The samples of a lot that is still open, which may be for days, in some 70 bytes each: only what is known of each
/// photo as it comes.
class PackedSamples {
 public:
  void add(const Sample& sample);
  [[nodiscard]] std::deque<Sample> unpack() &&;

 private:
  void put(std::uint64_t number);
  /// Only what follows the start that it shares with the text before it.
  void put(const std::string& text, std::string& before);
  Sample take_sample();
  std::uint64_t take();
  const std::string& take(std::string& before);

  // Few and large: a small block for each photo would pin down the gaps between the networks' tensors.
  std::vector<std::string> pages_;
  std::string_view unread_;
  std::string latest_name_;
};

}  // namespace velours
