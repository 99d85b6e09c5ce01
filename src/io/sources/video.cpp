#include "io/sources/video.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <utility>

#include "base/frame.hpp"
#include "base/limits.hpp"
#include "velours/error.hpp"

namespace velours::sources {
namespace {

// In milliseconds.
constexpr double rounding = 0.51;
constexpr double before_the_start = -1;
constexpr double worth_a_seek = 5000;
constexpr double tolerance = 2000;  // a sound track may outlast the picture

/// Whether it is an MP4 or QuickTime file whose boxes end where it does. Trimmed without re-encoding, such a file
/// counts frames that it does not show.
bool is_whole_mp4(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary | std::ios::ate);
  const auto end = static_cast<std::uint64_t>(stream.tellg());
  const auto number = [&](int bytes) {
    std::uint64_t value = 0;
    while (bytes-- > 0) value = value << 8U | static_cast<std::uint8_t>(stream.get());
    return value;
  };
  constexpr std::uint64_t ftyp = 0x66747970;
  for (std::uint64_t at = 0; at < end;) {
    stream.seekg(static_cast<std::streamoff>(at));
    std::uint64_t size = number(4);
    if (number(4) != ftyp && at == 0) return false;
    if (size == 1) size = number(8);
    if (!stream || size < 8 || size > end - at) return false;
    at += size;
  }
  return true;
}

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
  if (!claims)
    throw PhotoError("it is not a video that FFmpeg can read; its recording or copying may not have finished");
  if (!is_within_photo_limits(claims->size.width, claims->size.height)) {
    throw PhotoError(fmt::format("its frames are larger than the limit of {} megapixels", max_photo_megapixels));
  }
  claims_ = *claims;
  before_ = at_ = before_the_start;
}

void Video::seek_before(double time) {
  for (std::int64_t margin = 1000; static_cast<double>(margin) < time; margin *= 2) {
    decoder_->seek(time - static_cast<double>(margin));
    if (const auto found = decoder_->advance(); found && *found > 0 && *found < time) {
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

std::vector<std::chrono::milliseconds> Video::times(double every_seconds) && {
  const double step = 1000 * every_seconds;
  std::vector<std::chrono::milliseconds> found;
  double due = 0;
  const auto take = [&](double time) {
    constexpr std::size_t max_frames = 1'000'000;
    constexpr double longest = 1e11;
    if (found.size() == max_frames || time > longest) {
      throw Error(file_.string() + ": it would give more frames than the limit of 1,000,000; take fewer, or cut it up");
    }
    found.emplace_back(std::llround(time));
    due = step * (std::floor((time + rounding) / step) + 1);
  };

  while (const std::optional<double> time = decoder_->advance()) {
    if (*time < at_ - tolerance) {
      throw Error(
          fmt::format("{}: its times go back after {:.1f} s, as where files were joined; give the parts one by one",
                      file_.string(), at_ / 1000));
    }
    at_ = std::max(at_, *time);
    if (*time + rounding >= due) take(*time);
  }
  if (found.empty()) throw PhotoError("it has no frame");
  if (const double claimed_last = claims_.length_ms - claims_.frame_ms;
      claimed_last - at_ > tolerance && !is_whole_mp4(file_)) {
    while (due <= claimed_last) take(std::max(due, static_cast<double>(found.back().count()) + claims_.frame_ms));
    if (static_cast<double>(found.back().count()) <= at_ + rounding) take(claimed_last);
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
