#include "io/video/demuxer.hpp"

#include <algorithm>
#include <cmath>
#include <string>

namespace velours::video {
namespace {

double in_ms(std::int64_t ticks, AVRational time_base) {
  return ticks == AV_NOPTS_VALUE ? 0 : 1000 * static_cast<double>(ticks) * av_q2d(time_base);
}

constexpr AVRational file_time_base{1, AV_TIME_BASE};

const std::uint8_t* display_matrix(const AVStream& stream) {
#if LIBAVFORMAT_VERSION_MAJOR >= 61
  const AVPacketSideData* found = av_packet_side_data_get(
      stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  return found != nullptr ? found->data : nullptr;
#else
  return av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
}

}  // namespace

std::optional<Demuxer> Demuxer::open(const char* file) {
  AVDictionary* options = nullptr;
  av_dict_set(&options, "protocol_whitelist", "file", 0);  // a playlist may pose as a video
  AVFormatContext* opened = nullptr;
  avformat_open_input(&opened, file, nullptr, &options);
  av_dict_free(&options);
  Owned<AVFormatContext> owner(opened);
  if (opened == nullptr || avformat_find_stream_info(opened, nullptr) < 0) return std::nullopt;
  const int index = av_find_best_stream(opened, AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  if (index < 0) return std::nullopt;
  return Demuxer(std::move(owner), opened->streams[index]);
}

Demuxer::Demuxer(Owned<AVFormatContext> file, AVStream* stream) : file_(std::move(file)), stream_(stream) {
  const AVRational rate = av_guess_frame_rate(file_.get(), stream_, nullptr);
  frame_ms = rate.num > 0 && rate.den > 0 ? 1000 / av_q2d(rate) : 40;
}

bool Demuxer::is_format(std::string_view name) const {
  return std::string_view(file_->iformat->name).find(name) != std::string_view::npos;
}

bool Demuxer::is_raw() const { return (file_->iformat->flags & AVFMT_NOTIMESTAMPS) != 0 || is_format("_pipe"); }

double Demuxer::time_of(std::int64_t timestamp) const {
  return in_ms(timestamp, stream_->time_base) - in_ms(origin_, stream_->time_base);
}

int Demuxer::orientation() const {
  const std::uint8_t* matrix = display_matrix(*stream_);
  if (matrix == nullptr) return 1;
  const double anticlockwise = av_display_rotation_get(reinterpret_cast<const std::int32_t*>(matrix));
  const double quarters = std::round(anticlockwise / 90);
  return quarters == 1 ? 8 : quarters == -1 ? 6 : std::abs(quarters) == 2 ? 3 : 1;
}

std::optional<Packet> Demuxer::next() {
  Owned<AVPacket> packet = own(av_packet_alloc());
  // A damaged packet may fail as the end does.
  constexpr int attempts = 100;
  for (int failures = 0; failures < attempts; av_packet_unref(packet.get())) {
    const int status = av_read_frame(file_.get(), packet.get());
    if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
    failures = status < 0 ? failures + 1 : 0;
    if (status < 0) continue;
    note_end(*packet);
    const bool is_key = (packet->flags & AV_PKT_FLAG_KEY) != 0;
    if (packet->stream_index != stream_->index || packet->size == 0 || (packet_count_ == 0 && !is_key)) continue;
    const std::optional<double> time = time_for(*packet);
    return Packet{std::move(packet), time};
  }
  return std::nullopt;
}

void Demuxer::note_end(const AVPacket& packet) {
  const AVStream& stream = *file_->streams[packet.stream_index];
  const double end = in_ms(packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts, stream.time_base) +
                     in_ms(packet.duration, stream.time_base);
  end_of_all_ = std::max(end_of_all_, end);
  if (&stream == stream_) picture_end_ = std::max(picture_end_, end);
}

std::optional<double> Demuxer::time_for(const AVPacket& packet) {
  const std::int64_t number = packet_count_++;
  if (is_raw()) return static_cast<double>(number) * frame_ms;
  const bool times_decoding = is_format("avi") || is_format("asf");
  if (number == 0) {
    // AVI and ASF only say when to decode, and so does a raw stream that was merely wrapped.
    const bool is_wrapped = stream_->codecpar->video_delay > 0 && packet.pts == packet.dts;
    has_display_times_ = packet.pts != AV_NOPTS_VALUE && !is_wrapped && !times_decoding;
    if (has_display_times_) file_->flags |= AVFMT_FLAG_GENPTS;
  }
  const std::int64_t timestamp = has_display_times_ ? packet.pts : packet.dts;
  // An MPEG program stream may time only some of its frames.
  if (timestamp == AV_NOPTS_VALUE) return anchor_time_ + static_cast<double>(number - anchor_number_) * frame_ms;
  if (number == 0) {
    origin_ = times_decoding || stream_->start_time == AV_NOPTS_VALUE ? timestamp : stream_->start_time;
    first_key_time_ = time_of(timestamp);
  }
  if (!has_display_times_ || (packet.flags & AV_PKT_FLAG_KEY) != 0) {
    anchor_number_ = number;
    anchor_time_ = time_of(timestamp);
  }
  // Frames just before the first key frame refer to an earlier one. Those that an edit has cut away are marked.
  constexpr int most_leading_frames = 32;
  const double time = time_of(timestamp);
  const bool is_leading = number < most_leading_frames && time < first_key_time_;
  return is_leading || (packet.flags & AV_PKT_FLAG_DISCARD) != 0 ? std::nullopt : std::optional(time);
}

double Demuxer::missing_ms() const {
  const AVRational time_base = stream_->time_base;
  // These two give the picture's own length. FFmpeg scales an AVI's `duration` to what is left of the file.
  if (is_format("avi"))
    return in_ms(stream_->start_time, time_base) + in_ms(stream_->nb_frames, time_base) - picture_end_;
  if (is_format("mp4")) {
    // That of a fragmented file, which lists no frames up front, counts from 0.
    const double start = stream_->nb_frames == 0 ? 0 : in_ms(stream_->start_time, time_base);
    return start + in_ms(stream_->duration, time_base) - picture_end_;
  }
  if (is_raw() || file_->duration_estimation_method != AVFMT_DURATION_FROM_STREAM) return 0;

  // The others give that of their longest track. In these, some programs count it from 0, and some from the start.
  const double length = in_ms(file_->duration, file_time_base);
  const bool may_be_from_zero = is_format("matroska") || is_format("asf") || is_format("flv") || is_format("nut");
  constexpr double leeway = 1000;
  if (may_be_from_zero && length + leeway >= end_of_all_) return length - end_of_all_;
  return in_ms(file_->start_time, file_time_base) + length - end_of_all_;
}

}  // namespace velours::video
