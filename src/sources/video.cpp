#include "sources/video.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "core/frame.hpp"
#include "core/limits.hpp"
#include "velours/error.hpp"

namespace velours::sources {
namespace {

// In milliseconds.
constexpr double rounding = 1;
constexpr double before_the_start = -2 * rounding;
constexpr double worth_a_seek = 5000;
constexpr double claim_tolerance = 2000;  // a sound track may outlast the picture

std::unique_ptr<video::Decoder> new_decoder() {
  static const auto create = [] {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&new_decoder), &library);
    const auto file = std::filesystem::weakly_canonical(library.dli_fname).replace_filename("libvelours_video.so");
    if (!std::filesystem::exists(file))
      throw Error("this Velours was built without video; build it with OpenCV's videoio");
    void* part = dlopen(file.c_str(), RTLD_NOW);
    void* function = part != nullptr ? dlsym(part, "velours_new_video_decoder") : nullptr;
    if (function == nullptr) throw Error(std::string("videos cannot be read: ") + dlerror());
    return reinterpret_cast<decltype(&velours_new_video_decoder)>(function);
  }();
  return std::unique_ptr<video::Decoder>(create());
}

}  // namespace

Video::Video(std::filesystem::path file) : file_(std::move(file)), decoder_(new_decoder()) { rewind(); }

void Video::rewind() {
  // An absolute path is never taken for a URL or a device.
  const auto claims = decoder_->open(std::filesystem::absolute(file_).c_str());
  if (!claims) throw PhotoError("it is no video that FFmpeg can read; its recording or copying may not have finished");
  if (!is_within_photo_limits(claims->size.width, claims->size.height)) {
    throw PhotoError(fmt::format("its frames are larger than the limit of {} megapixels", max_photo_megapixels));
  }
  claims_ = *claims;
  before_ = at_ = before_the_start;
}

void Video::seek_before(double time) {
  for (std::int64_t margin = 1000; static_cast<double>(margin) < time; margin *= 2) {
    decoder_->seek(time - static_cast<double>(margin));
    if (const auto found = decoder_->advance(); found && *found < time) {
      before_ = at_ = *found;
      return;
    }
  }
  rewind();
}

bool Video::reach(double time) {
  if (last_ && time > *last_) return false;
  if (time <= before_ || time > at_ + worth_a_seek) seek_before(time);
  while (at_ < time) {
    const std::optional<double> next = decoder_->advance();
    if (!next) {
      last_ = at_;
      before_ = INFINITY;
      return false;
    }
    before_ = std::exchange(at_, *next);
  }
  return true;
}

std::vector<std::chrono::milliseconds> Video::times(double every_seconds) {
  constexpr double max_frames = 1'000'000;
  constexpr double longest = 1e11;
  const double step = std::max(1000 * every_seconds, claims_.frame_ms);
  const auto expect_few = [&](double length) {
    if (length < longest && length / step < max_frames) return;
    throw Error(file_.string() + ": it would give more frames than the limit of 1,000,000; take fewer, or cut it up");
  };
  expect_few(claims_.length_ms);
  for (double time = std::max(claims_.length_ms - claim_tolerance, 0.0); reach(time);) time = at_ + rounding;
  if (*last_ < 0) throw PhotoError("it has no frame");
  const double claimed_last = claims_.length_ms - claims_.frame_ms;
  const double last = claimed_last - *last_ > claim_tolerance ? claimed_last : *last_;
  expect_few(last);

  std::vector<std::chrono::milliseconds> found(static_cast<std::size_t>((last + rounding / 2) / step) + 1);
  for (std::size_t i = 0; i < found.size(); ++i) {
    found[i] = std::chrono::milliseconds(std::llround(static_cast<double>(i) * step));
  }
  return found;
}

Image Video::frame_at(std::chrono::milliseconds time) {
  if (!reach(static_cast<double>(time.count()) - rounding))
    throw PhotoError("the video is cut short before this frame");
  const std::optional<Frame> frame = decoder_->frame();
  if (!frame) throw PhotoError("the frame cannot be decoded");
  return to_rgb(*frame);
}

}  // namespace velours::sources
