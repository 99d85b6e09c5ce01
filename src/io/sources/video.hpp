#pragma once

#include <vector>

#include "io/video/decoder.hpp"
#include "io/video/stream.hpp"

namespace velours::sources {

/// Throws Error if the build has no FFmpeg, or it cannot be loaded.
void expect_video_decoder();

/// It throws as that does.
std::unique_ptr<video::Stream> new_stream();

/// A video's frames by their time. What is at a time does not depend on what was read before, or on a steady frame
/// rate. It is quickest read forwards. A PhotoError has the reason alone; an Error refuses the video, or any in this
/// build.
class Video {
 public:
  explicit Video(std::filesystem::path file);

  /// Of the first frame in each interval of so many seconds that has any. It reads the whole file, but decodes nothing.
  /// Those of a file that is cut short go on to where it should end, so that they fail by name.
  std::vector<std::chrono::milliseconds> times(double every_seconds) &&;
  Image frame_at(std::chrono::milliseconds offset);

 private:
  void rewind();
  /// Goes to the first frame at or after `time`. False if there is none, or only a later one than was listed.
  bool reach(double time);

  std::filesystem::path file_;
  std::unique_ptr<video::Decoder> decoder_;
  video::Decoder::Header header_;
  // The decoder's frame is the one for the times from `asked_` to `at_`, which is infinite past the last frame.
  double asked_ = 0;
  double at_ = 0;
  bool may_skip_ = true;
};

}  // namespace velours::sources
