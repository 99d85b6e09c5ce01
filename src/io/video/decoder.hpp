// The door to libvelours_video.so. It is loaded for the first video: linked, FFmpeg would come into every host.
#pragma once

#include <optional>

#include "velours/photo.hpp"

namespace velours::video {

/// Times are in milliseconds from the start. No call throws.
class Decoder {
 public:
  struct Claims {
    Size size;
    double frame_ms = 0;
    double length_ms = 0;  ///< 0 if the file does not say.
  };

  virtual ~Decoder() = default;
  /// Goes to before the first frame. None if the file is no video.
  virtual std::optional<Claims> open(const char* file) noexcept = 0;
  /// It may land some way off.
  virtual void seek(double time) noexcept = 0;
  /// Moves to the next frame, and gives its time. None after the last.
  virtual std::optional<double> advance() noexcept = 0;
  /// Upright, and valid until the next call.
  virtual std::optional<Frame> frame() noexcept = 0;
};

}  // namespace velours::video

extern "C" VELOURS_API velours::video::Decoder* velours_new_video_decoder();
