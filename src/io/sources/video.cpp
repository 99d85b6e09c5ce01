#include "io/sources/video.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cmath>
#include <map>
#include <ranges>
#include <utility>

#include "base/frame.hpp"
#include "base/limits.hpp"
#include "base/loaded_file.hpp"
#include "io/photo/orientation.hpp"
#include "velours/error.hpp"

namespace velours::sources {
namespace {

// In milliseconds.
constexpr double rounding = 0.51;
constexpr double before_the_start = -1;
constexpr double tolerance = 2000;  // for a recorder's clock, and for the length in a header

template <class Made>
std::unique_ptr<Made> new_from_video_part(const char* maker) {
  const auto file = file_holding(&expect_video_decoder).replace_filename("libvelours_video.so");
  if (!std::filesystem::exists(file)) throw Error("this Velours was built without video; build it with FFmpeg");
  void* part = dlopen(file.c_str(), RTLD_NOW);
  void* function = part != nullptr ? dlsym(part, maker) : nullptr;
  if (function == nullptr) throw Error(std::string("videos cannot be read: ") + dlerror());
  return std::unique_ptr<Made>(reinterpret_cast<Made* (*)()>(function)());
}

std::unique_ptr<video::Decoder> new_decoder() {
  return new_from_video_part<video::Decoder>("velours_new_video_decoder");
}

}  // namespace

void expect_video_decoder() { new_decoder(); }

std::unique_ptr<video::Stream> new_stream() { return new_from_video_part<video::Stream>("velours_new_video_stream"); }

Video::Video(std::filesystem::path file) : file_(std::move(file)) { rewind(); }

void Video::rewind() {
  asked_ = at_ = INFINITY;  // until it is open again
  decoder_ = new_decoder();
  // An absolute path is never taken for a URL or a device.
  const auto header = decoder_->open(std::filesystem::absolute(file_).c_str());
  if (!header)
    throw PhotoError("it is not a video that FFmpeg can read; its recording or copying may not have finished");
  if (!is_within_photo_limits(header->size.width, header->size.height)) {
    throw PhotoError(fmt::format("its frames are larger than the limit of {} megapixels", max_photo_megapixels));
  }
  if (header->frame_ms == 0) {
    throw PhotoError(
        "it is a raw stream that does not state its frame rate; give it one with: ffmpeg -framerate FRAME_RATE -i FILE "
        "-c copy NEW.mp4");
  }
  header_ = *header;
  asked_ = at_ = before_the_start;
}

std::vector<std::chrono::milliseconds> Video::times(double every_seconds) && {
  const double step = 1000 * every_seconds;
  const auto interval_of = [&](double time) { return std::floor((time + rounding) / step); };
  std::map<double, double> firsts;  // by interval
  const auto take = [&](double time) {
    constexpr std::size_t max_frames = 1'000'000;
    constexpr double longest = 1e11;
    double& first = firsts.try_emplace(interval_of(time), time).first->second;
    first = std::min(first, time);
    if (firsts.size() > max_frames || time > longest) {
      throw Error(file_.string() + ": it would give more frames than the limit of 1,000,000; take fewer, or cut it up");
    }
  };

  double last = 0;
  while (const auto listed = decoder_->list_next()) {
    // Other frames may be stored ahead of their turn.
    if (listed->is_key && listed->time < last - tolerance) {
      throw Error(
          fmt::format("{}: its times go back after {:.1f} s, as where files were joined; give the parts one by one",
                      file_.string(), last / 1000));
    }
    last = std::max(last, listed->time);
    if (listed->time >= 0) take(listed->time);
  }
  if (firsts.empty()) throw PhotoError("it has no frame");
  if (const double missing = decoder_->missing_ms(); missing > std::max(tolerance, 2 * header_.frame_ms)) {
    const double due = step * (interval_of(last) + 1);
    if (due > last + missing) firsts[interval_of(due)] = last + missing;
    const double gap = std::max(step, header_.frame_ms);
    for (int count = 0; due + count * gap <= last + missing; ++count) take(due + count * gap);
  }
  std::vector<std::chrono::milliseconds> found;
  for (const double time : firsts | std::views::values) found.emplace_back(std::llround(time));
  return found;
}

bool Video::reach(double time) {
  if (time < asked_) rewind();
  if (time > at_) {
    at_ = decoder_->decode_until(time, may_skip_).value_or(INFINITY);
    asked_ = time;
  }
  // The listed time may be that of a frame's second field.
  return at_ < time + 0.75 * header_.frame_ms + 2 * rounding;
}

Image Video::frame_at(std::chrono::milliseconds offset) {
  const double time = static_cast<double>(offset.count()) - rounding;
  bool is_there = reach(time);
  // Some key frames only begin to refresh the picture.
  if (!is_there && std::exchange(may_skip_, false)) {
    rewind();
    is_there = reach(time);
  }
  if (std::isinf(at_)) throw PhotoError("the video is cut short before this frame");
  const std::optional<Frame> frame = is_there ? decoder_->frame() : std::nullopt;
  if (!frame) throw PhotoError("the frame is damaged, and cannot be decoded");
  return photo::upright(to_rgb(*frame), header_.orientation);
}

}  // namespace velours::sources
