// From packets to pixels, for files and streams alike.
#pragma once

#include <optional>

#include "io/video/ffmpeg.hpp"
#include "velours/photo.hpp"

namespace velours::video {

/// Turns decoded frames into BGR.
class Converter {
 public:
  /// Valid until the next call. None if FFmpeg cannot convert it.
  std::optional<Frame> to_bgr(const AVFrame& from);

 private:
  Owned<SwsContext> context_;
  Owned<AVFrame> bgr_ = own(av_frame_alloc());
};

/// Null if FFmpeg has no decoder for the stream. 0 `threads` are as many as there are cores.
Owned<AVCodecContext> open_codec(const AVStream& stream, int threads);

}  // namespace velours::video
