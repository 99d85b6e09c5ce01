#include "io/video/codec.hpp"

#include "base/limits.hpp"

namespace velours::video {

std::optional<Frame> Converter::to_bgr(const AVFrame& from) {
  context_.reset(sws_getCachedContext(context_.release(), from.width, from.height,
                                      static_cast<AVPixelFormat>(from.format), from.width, from.height,
                                      AV_PIX_FMT_BGR24, SWS_BICUBIC, nullptr, nullptr, nullptr));
  if (!context_) return std::nullopt;
  constexpr int unchanged = 1 << 16;
  const int* colours = sws_getCoefficients(from.colorspace);
  sws_setColorspaceDetails(context_.get(), colours, from.color_range == AVCOL_RANGE_JPEG ? 1 : 0, colours, 1, 0,
                           unchanged, unchanged);
  if (bgr_->width != from.width || bgr_->height != from.height) {
    av_frame_unref(bgr_.get());
    bgr_->format = AV_PIX_FMT_BGR24;
    bgr_->width = from.width;
    bgr_->height = from.height;
  }
  if (bgr_->data[0] == nullptr && av_frame_get_buffer(bgr_.get(), 0) < 0) throw std::bad_alloc();
  if (sws_scale(context_.get(), from.data, from.linesize, 0, from.height, bgr_->data, bgr_->linesize) <= 0)
    return std::nullopt;
  return Frame{bgr_->data[0], {from.width, from.height}, bgr_->linesize[0], PixelFormat::bgr};
}

Owned<AVCodecContext> open_codec(const AVStream& stream, int threads) {
  const AVCodec* kind = avcodec_find_decoder(stream.codecpar->codec_id);
  if (kind == nullptr) return nullptr;
  Owned<AVCodecContext> codec = own(avcodec_alloc_context3(kind));
  if (avcodec_parameters_to_context(codec.get(), stream.codecpar) < 0) return nullptr;
  codec->framerate = {0, 1};
  codec->pkt_timebase = stream.time_base;
  codec->max_pixels = std::int64_t{max_photo_megapixels} * 1'000'000;
  codec->thread_count = threads;
  codec->log_level_offset = 2 * AV_LOG_TRACE;  // its threads outlast a Quiet
  return avcodec_open2(codec.get(), kind, nullptr) >= 0 ? std::move(codec) : nullptr;
}

}  // namespace velours::video
