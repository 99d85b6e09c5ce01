// FFmpeg's headers, with owners for its objects.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/display.h>
#include <libswscale/swscale.h>
}

#include <memory>
#include <mutex>
#include <new>

namespace velours::video {

struct Free {
  void operator()(AVFormatContext* file) const { avformat_close_input(&file); }
  void operator()(AVCodecContext* codec) const { avcodec_free_context(&codec); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(SwsContext* converter) const { sws_freeContext(converter); }
};

template <class T>
using Owned = std::unique_ptr<T, Free>;

template <class T>
Owned<T> own(T* allocated) {
  if (allocated == nullptr) throw std::bad_alloc();
  return Owned<T>(allocated);
}

/// FFmpeg prints of damage. Its log level is the host's, and is given back when the last of these is gone.
class Quiet {
 public:
  Quiet() {
    const std::scoped_lock lock(mutex);
    if (count++ == 0) hosts_level = av_log_get_level();
    av_log_set_level(AV_LOG_QUIET);
  }
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet() {
    const std::scoped_lock lock(mutex);
    if (--count == 0) av_log_set_level(hosts_level);
  }

 private:
  static inline std::mutex mutex;
  static inline int count = 0;
  static inline int hosts_level = AV_LOG_INFO;
};

}  // namespace velours::video
