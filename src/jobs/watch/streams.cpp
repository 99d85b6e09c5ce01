#include "jobs/watch/streams.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "io/sources/video.hpp"

namespace velours::watch {

Streams::Streams(std::vector<std::filesystem::path>& places) {
  const auto is_stream = [](const std::filesystem::path& place) {
    return sources::StreamAddress::is_one(place.native());
  };
  for (const std::filesystem::path& place : places) {
    if (!is_stream(place)) continue;
    sources::StreamAddress address = sources::StreamAddress::parse(place.native());
    if (contains(cameras(), address.camera))
      throw Error("two cameras are called " + in_quotes(address.camera) +
                  "; end each address with a name of its own, as in #left");
    addresses_.push_back(std::move(address));
    sources::expect_video_decoder();
  }
  std::erase_if(places, is_stream);
}

Names Streams::cameras() const {
  Names names;
  for (const sources::StreamAddress& address : addresses_) names.push_back(address.camera);
  return names;
}

void Streams::start(const std::filesystem::path& folder, double every_seconds) {
  for (const sources::StreamAddress& address : addresses_)
    recorders_.emplace_back(address, folder, std::chrono::milliseconds(std::llround(1000 * every_seconds)));
}

bool Streams::collect(Inbox& inbox, job::Runner& runner) {
  constexpr std::size_t most_waiting_each = 120;
  const bool is_behind = !recorders_.empty() && runner.metrics().waiting > most_waiting_each * recorders_.size();
  if (is_behind && !std::exchange(was_behind_, true))
    runner.log(LogLevel::warning, "frames come faster than they are done, so some are dropped; raise --every");
  bool has_frames = false;
  for (sources::Recorder& recorder : recorders_) {
    auto [frames, troubles, is_back] = recorder.take_news(is_behind);
    const std::string camera = "the camera " + in_quotes(recorder.camera());
    for (const std::string& trouble : troubles)
      runner.log(LogLevel::warning, fmt::format("{}: {}; trying again", camera, trouble));
    if (is_back) runner.log(LogLevel::info, camera + " is streaming");
    for (PhotoFile& frame : frames) inbox.add_frame(std::move(frame));
    has_frames |= !frames.empty();
  }
  return has_frames;
}

}  // namespace velours::watch
