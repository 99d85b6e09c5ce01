#pragma once

#include <optional>
#include <string_view>

#include "io/video/ffmpeg.hpp"

namespace velours::video {

/// One coded frame.
struct Packet {
  Owned<AVPacket> data;
  std::optional<double> time;  ///< None if the frame is only there for others to refer to.

  [[nodiscard]] bool is_key() const { return (data->flags & AV_PKT_FLAG_KEY) != 0; }
};

/// The packets of a file's picture, from its first key frame on. Times are in milliseconds from the picture's start.
class Demuxer {
 public:
  /// None if the file is no video.
  static std::optional<Demuxer> open(const char* file);

  [[nodiscard]] const AVStream& stream() const { return *stream_; }
  /// Coded frames with no container, and so with no times.
  [[nodiscard]] bool is_raw() const;
  /// Whether the file says when each frame is shown. If not, the nth frame to be shown has the nth packet's time.
  [[nodiscard]] bool has_display_times() const { return has_display_times_; }
  [[nodiscard]] double time_of(std::int64_t timestamp) const;
  /// As in EXIF.
  [[nodiscard]] int orientation() const;

  /// None at the end.
  std::optional<Packet> next();
  /// After the last packet: how much earlier the file ends than its header says.
  [[nodiscard]] double missing_ms() const;

  /// From one frame to the next. The packets of a raw stream are timed by it.
  double frame_ms = 0;

 private:
  Demuxer(Owned<AVFormatContext> file, AVStream* stream);

  [[nodiscard]] bool is_format(std::string_view name) const;
  void note_end(const AVPacket& packet);
  std::optional<double> time_for(const AVPacket& packet);

  Owned<AVFormatContext> file_;
  AVStream* stream_;
  bool has_display_times_ = false;
  std::int64_t origin_ = 0;
  std::int64_t packet_count_ = 0;
  double first_key_time_ = 0;
  // The packet from which those without a time are counted.
  std::int64_t anchor_number_ = 0;
  double anchor_time_ = 0;
  // On the file's own clock, in milliseconds.
  double picture_end_ = 0;
  double end_of_all_ = 0;
};

}  // namespace velours::video
