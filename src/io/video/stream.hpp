// A camera's live picture, behind the same door as decoder.hpp.
#pragma once

#include <atomic>
#include <optional>

#include "velours/photo.hpp"

namespace velours::video {

class Stream {
 public:
  enum class Status { ok, unreachable, refused_login, not_found, undecodable, ended };

  virtual ~Stream() = default;
  /// Connects over TCP. From then on, any call ends soon after `stop` is set, or once the camera is mute for 5 s.
  virtual Status open(const char* url, const std::atomic<bool>& stop) = 0;
  /// Decodes up to the next frame that is whole.
  virtual Status next() = 0;
  /// That frame, valid until the next call.
  virtual std::optional<Frame> frame() = 0;
};

}  // namespace velours::video

extern "C" VELOURS_API velours::video::Stream* velours_new_video_stream();
