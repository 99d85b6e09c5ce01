// The door to libvelours_video.so. It is loaded for the first video: linked, FFmpeg would come into every host.
#pragma once

#include <optional>

#include "velours/photo.hpp"

namespace velours::video {

/// Goes through a video once, forwards, either listing its frames or decoding some. Times are in milliseconds from the
/// picture's start.
class Decoder {
 public:
  struct Header {
    Size size;            ///< Before it is turned.
    int orientation = 1;  ///< As in EXIF.
    double frame_ms = 0;  ///< 0 for a raw stream that does not say, whose frames then have no times.
  };

  struct Listed {
    double time = 0;
    bool is_key = false;
  };

  virtual ~Decoder() = default;
  /// None if the file is no video.
  virtual std::optional<Header> open(const char* file) = 0;

  /// The next frame in the file, which may be shown before the last one. Nothing is decoded. None at the end.
  virtual std::optional<Listed> list_next() = 0;
  /// After the last of those: how much earlier the file ends than its header says.
  [[nodiscard]] virtual double missing_ms() const = 0;

  /// Decodes up to the first frame at or after `time`, and gives that frame's time. None at the end. If it `may_skip`,
  /// it starts at the last key frame before.
  virtual std::optional<double> decode_until(double time, bool may_skip) = 0;
  /// That frame, valid until the next call.
  virtual std::optional<Frame> frame() = 0;
};

}  // namespace velours::video

extern "C" VELOURS_API velours::video::Decoder* velours_new_video_decoder();
