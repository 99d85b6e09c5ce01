#include <algorithm>
#include <deque>

#include "io/video/codec.hpp"
#include "io/video/decoder.hpp"
#include "io/video/demuxer.hpp"

namespace velours::video {
namespace {

class FfmpegDecoder : public Decoder {
 public:
  std::optional<Header> open(const char* file) override {
    const Quiet quiet;
    if (!start(file)) return std::nullopt;
    if (demuxer_->is_raw()) {
      // FFmpeg makes up a rate for the stream. Only the decoder tells whether the frames state one.
      if (!decode_next()) return std::nullopt;
      const AVRational rate = codec_->framerate;
      if (!start(file)) return std::nullopt;
      demuxer_->frame_ms = rate.num > 0 && rate.den > 0 ? 1000 / av_q2d(rate) : 0;
    }
    const AVCodecParameters& picture = *demuxer_->stream().codecpar;
    return Header{{picture.width, picture.height}, demuxer_->orientation(), demuxer_->frame_ms};
  }

  std::optional<Listed> list_next() override {
    const Quiet quiet;
    while (const std::optional<Packet> packet = demuxer_->next()) {
      if (packet->time) return Listed{*packet->time, packet->is_key()};
    }
    return std::nullopt;
  }

  [[nodiscard]] double missing_ms() const override { return demuxer_->missing_ms(); }

  std::optional<double> decode_until(double time, bool may_skip) override {
    const Quiet quiet;
    if (may_skip) skip_to_key_frame_before(time);
    std::optional<double> found = decode_next();
    while (found && *found < time) found = decode_next();
    return found;
  }

  std::optional<Frame> frame() override {
    const Quiet quiet;
    return converter_.to_bgr(*decoded_);
  }

 private:
  bool start(const char* file) {
    waiting_.clear();
    times_.clear();
    latest_read_ = -1;
    frame_time_ = 0;
    demuxer_ = Demuxer::open(file);
    if (!demuxer_) return false;
    codec_ = open_codec(demuxer_->stream(), /*threads=*/0);
    return codec_ != nullptr;
  }

  /// Reads on to `time` without decoding, and drops all that comes before the last key frame on the way.
  void skip_to_key_frame_before(double time) {
    if (!demuxer_->has_display_times() && demuxer_->stream().codecpar->video_delay > 0) return;
    constexpr std::size_t most_bytes_waiting = 64 << 20;
    for (std::size_t bytes = 0; bytes < most_bytes_waiting && latest_read_ < time;) {
      std::optional<Packet> packet = read();
      if (!packet) return;
      if (packet->is_key() && packet->time && *packet->time < time + 1 && !waiting_.empty()) {
        waiting_.clear();
        times_.clear();
        avcodec_flush_buffers(codec_.get());
        frame_time_ = *packet->time - demuxer_->frame_ms;
        bytes = 0;
      }
      bytes += packet->data->size;
      waiting_.push_back(std::move(*packet));
    }
  }

  std::optional<Packet> read() {
    std::optional<Packet> packet = demuxer_->next();
    if (packet && packet->time) latest_read_ = std::max(latest_read_, *packet->time);
    return packet;
  }

  /// False once there is nothing more to send.
  bool send_next() {
    std::optional<Packet> packet = waiting_.empty() ? read() : std::move(waiting_.front());
    if (!waiting_.empty()) waiting_.pop_front();
    if (!packet) return avcodec_send_packet(codec_.get(), nullptr) != AVERROR_EOF;
    if (!demuxer_->has_display_times() && packet->time) {
      // Where frames keep their order, each keeps its own time even if one before it is lost.
      packet->data->pts = ++packets_sent_;
      times_.emplace_back(packets_sent_, *packet->time);
    }
    if (avcodec_send_packet(codec_.get(), packet->data.get()) == AVERROR(ENOMEM)) throw std::bad_alloc();
    return true;
  }

  /// Passes over frames that are too damaged to decode.
  std::optional<double> decode_next() {
    for (int status = 0; (status = avcodec_receive_frame(codec_.get(), decoded_.get())) < 0;) {
      if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
      if (status == AVERROR_EOF || !send_next()) return std::nullopt;
    }
    if (demuxer_->has_display_times()) {
      const std::int64_t timestamp = decoded_->pts;
      return frame_time_ =
                 timestamp != AV_NOPTS_VALUE ? demuxer_->time_of(timestamp) : frame_time_ + demuxer_->frame_ms;
    }
    while (codec_->has_b_frames == 0 && times_.size() > 1 && times_.front().first < decoded_->pts) times_.pop_front();
    if (times_.empty()) return frame_time_ += demuxer_->frame_ms;
    frame_time_ = times_.front().second;
    times_.pop_front();
    return frame_time_;
  }

  std::optional<Demuxer> demuxer_;
  Owned<AVCodecContext> codec_;
  Converter converter_;
  Owned<AVFrame> decoded_ = own(av_frame_alloc());
  std::deque<Packet> waiting_;  // read, but not yet sent to the codec
  // Without display times: the number and time of each packet that was sent, and whose frame is still to come.
  std::deque<std::pair<std::int64_t, double>> times_;
  std::int64_t packets_sent_ = 0;
  double latest_read_ = -1;
  double frame_time_ = 0;  // of `decoded_`
};

}  // namespace
}  // namespace velours::video

velours::video::Decoder* velours_new_video_decoder() { return new velours::video::FfmpegDecoder; }
