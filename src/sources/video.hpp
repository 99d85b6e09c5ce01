#pragma once

#include <vector>

#include "video/decoder.hpp"

namespace velours::sources {

/// A video's frames by their time. The frame at a time is the first that is not earlier, so none depends on what was
/// read before, or on a steady frame rate. It is quickest read forwards. Errors are PhotoErrors with the reason alone,
/// or an Error if this build has no video.
class Video {
 public:
  explicit Video(std::filesystem::path file);

  /// Those of a file that is cut short go on to where it should end, so that they fail by name.
  std::vector<std::chrono::milliseconds> times(double every_seconds);
  Image frame_at(std::chrono::milliseconds time);

 private:
  void rewind();
  void seek_before(double time);
  /// False if the video ends before.
  bool reach(double time);

  std::filesystem::path file_;
  std::unique_ptr<video::Decoder> decoder_;
  video::Decoder::Claims claims_;
  // The decoder's frame is the one for the times after `before_`, up to `at_`.
  double before_ = 0;
  double at_ = 0;
  std::optional<double> last_;
};

}  // namespace velours::sources
