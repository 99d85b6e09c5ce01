#include <opencv2/core/utils/logger.hpp>
#include <opencv2/videoio.hpp>

#include <mutex>

#include "io/video/decoder.hpp"

namespace velours::video {
namespace {

template <class Work>
auto or_none(Work work) noexcept -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

/// OpenCV prints of a file that it cannot open. Its log level is the host's, and is given back.
bool open_quietly(cv::VideoCapture& capture, const char* file) {
  namespace logging = cv::utils::logging;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const logging::LogLevel hosts = logging::setLogLevel(logging::LOG_LEVEL_SILENT);
  const auto opened = or_none([&] { return std::optional(capture.open(file, cv::CAP_FFMPEG)); });
  logging::setLogLevel(hosts);
  return opened.value_or(false);
}

class OpenCvDecoder : public Decoder {
 public:
  std::optional<Claims> open(const char* file) noexcept override {
    return or_none([&]() -> std::optional<Claims> {
      if (!open_quietly(capture_, file)) return std::nullopt;
      capture_.set(cv::CAP_PROP_ORIENTATION_AUTO, 1);
      const auto side = [&](int property) { return static_cast<int>(capture_.get(property)); };
      const double rate = capture_.get(cv::CAP_PROP_FPS);
      frame_ms_ = rate > 0 ? 1000 / rate : 0;
      latest_.reset();
      return Claims{{side(cv::CAP_PROP_FRAME_WIDTH), side(cv::CAP_PROP_FRAME_HEIGHT)},
                    frame_ms_,
                    std::max(0.0, frame_ms_ * capture_.get(cv::CAP_PROP_FRAME_COUNT))};
    });
  }

  void seek(double time) noexcept override {
    latest_.reset();
    or_none([&] { return std::optional(capture_.set(cv::CAP_PROP_POS_MSEC, time)); });
  }

  std::optional<double> advance() noexcept override {
    return or_none([&]() -> std::optional<double> {
      // A damaged packet fails as the end does.
      constexpr int attempts = 100;
      for (int attempt = 0; attempt < attempts; ++attempt) {
        if (!capture_.grab()) continue;
        const double time = capture_.get(cv::CAP_PROP_POS_MSEC);
        // OpenCV 4.6 has no time for the last few frames.
        if (latest_ && time > *latest_) frame_ms_ = time - *latest_;
        return latest_ = time == 0 && latest_ ? *latest_ + frame_ms_ : time;
      }
      return std::nullopt;
    });
  }

  std::optional<Frame> frame() noexcept override {
    return or_none([&]() -> std::optional<Frame> {
      if (!capture_.retrieve(pixels_) || pixels_.type() != CV_8UC3) return std::nullopt;
      // OpenCV 4.6 takes a quarter turn the wrong way.
      constexpr bool turns_wrongly = CV_VERSION_MAJOR == 4 && CV_VERSION_MINOR == 6;
      if (turns_wrongly && std::lround(capture_.get(cv::CAP_PROP_ORIENTATION_META)) % 180 != 0)
        cv::flip(pixels_, pixels_, -1);
      return Frame{
          pixels_.data, {pixels_.cols, pixels_.rows}, static_cast<std::ptrdiff_t>(pixels_.step[0]), PixelFormat::bgr};
    });
  }

 private:
  cv::VideoCapture capture_;
  cv::Mat pixels_;
  double frame_ms_ = 0;  // between the latest two
  std::optional<double> latest_;
};

}  // namespace
}  // namespace velours::video

velours::video::Decoder* velours_new_video_decoder() { return new velours::video::OpenCvDecoder; }
