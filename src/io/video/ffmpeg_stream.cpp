#include <chrono>

#include "io/video/codec.hpp"
#include "io/video/stream.hpp"

namespace velours::video {
namespace {

class FfmpegStream : public Stream {
 public:
  Status open(const char* url, const std::atomic<bool>& stop) override {
    stop_ = &stop;
    heard_ = Clock::now();
    AVFormatContext* context = avformat_alloc_context();
    if (context == nullptr) throw std::bad_alloc();
    context->interrupt_callback = {[](void* self) { return static_cast<FfmpegStream*>(self)->gives_up() ? 1 : 0; },
                                   this};
    AVDictionary* options = nullptr;
    av_dict_set(&options, "rtsp_transport", "tcp", 0);  // UDP loses packets, and with them parts of the picture
    av_dict_set(&options, "allowed_media_types", "video", 0);
    av_dict_set(&options, "protocol_whitelist", "rtsp,rtp,tcp", 0);
    const int status = avformat_open_input(&context, url, av_find_input_format("rtsp"), &options);
    av_dict_free(&options);
    input_.reset(context);
    if (status == AVERROR_HTTP_UNAUTHORIZED || status == AVERROR_HTTP_FORBIDDEN) return Status::refused_login;
    if (status < 0) return status == AVERROR_HTTP_NOT_FOUND ? Status::not_found : Status::unreachable;
    // The camera has named its codec, and probing for more would hold back the first seconds of frames.
    for (unsigned i = 0; i < context->nb_streams && !codec_; ++i) {
      index_ = static_cast<int>(i);
      const AVStream& stream = *context->streams[i];
      if (stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO) codec_ = open_codec(stream, /*threads=*/2);
    }
    return codec_ ? Status::ok : Status::undecodable;
  }

  Status next() override {
    // Some cameras send a key frame only every few seconds.
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(60);
    while (Clock::now() < deadline) {
      if (avcodec_receive_frame(codec_.get(), decoded_.get()) >= 0) {
        if (decoded_->decode_error_flags == 0 && (decoded_->flags & AV_FRAME_FLAG_CORRUPT) == 0) return Status::ok;
        continue;
      }
      const Owned<AVPacket> packet = own(av_packet_alloc());
      heard_ = Clock::now();
      if (av_read_frame(input_.get(), packet.get()) < 0) return Status::ended;
      if (packet->stream_index != index_) continue;
      has_key_frame_ |= (packet->flags & AV_PKT_FLAG_KEY) != 0;
      if (has_key_frame_) avcodec_send_packet(codec_.get(), packet.get());
    }
    return Status::undecodable;
  }

  std::optional<Frame> frame() override { return converter_.to_bgr(*decoded_); }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool gives_up() const { return *stop_ || Clock::now() - heard_ > std::chrono::seconds(5); }

  Quiet quiet_;  // FFmpeg's messages would repeat the address, with its login
  const std::atomic<bool>* stop_ = nullptr;
  Clock::time_point heard_;
  Owned<AVFormatContext> input_;
  int index_ = 0;
  bool has_key_frame_ = false;
  Owned<AVCodecContext> codec_;
  Owned<AVFrame> decoded_ = own(av_frame_alloc());
  Converter converter_;
};

}  // namespace
}  // namespace velours::video

velours::video::Stream* velours_new_video_stream() { return new velours::video::FfmpegStream; }
