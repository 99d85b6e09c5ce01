#include "io/sources/recorder.hpp"

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <fmt/format.h>

#include <utility>

#include "base/environment.hpp"
#include "base/frame.hpp"
#include "base/stream_frame.hpp"
#include "io/photo/encode.hpp"
#include "io/sources/video.hpp"

namespace velours::sources {
namespace {

using Status = video::Stream::Status;

constexpr std::string_view scheme = "rtsp://";

std::string with_only(std::string_view text, std::string_view signs) {
  std::string plain(text);
  const auto is_other = [&](char letter) {
    return !absl::ascii_isalnum(static_cast<unsigned char>(letter)) && signs.find(letter) == std::string_view::npos;
  };
  std::ranges::replace_if(plain, is_other, '_');
  return plain;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text)
    encoded += absl::ascii_isalnum(byte) ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  return encoded;
}

/// The camera's own variable goes before that of all cameras.
std::string login_part(const std::string& variable, const std::string& camera) {
  const std::string own = variable + "_" + absl::AsciiStrToUpper(with_only(camera, ""));
  return percent_encoded(from_environment({own.c_str(), variable.c_str()}));
}

std::string reason_for(Status status) {
  switch (status) {
    case Status::refused_login:
      return "it refused the login; check VELOURS_RTSP_USER and VELOURS_RTSP_PASSWORD";
    case Status::not_found:
      return "it has no stream at that address";
    case Status::undecodable:
      return "its stream has no picture that FFmpeg can decode";
    case Status::ended:
      return "its stream has dropped";
    default:
      return "it cannot be reached";
  }
}

}  // namespace

bool StreamAddress::is_one(std::string_view place) { return lower_case(place.substr(0, scheme.size())) == scheme; }

StreamAddress StreamAddress::parse(std::string_view place) {
  place.remove_prefix(scheme.size());
  // Anywhere, as a password may have a # or a / in it.
  if (place.find('@') != std::string_view::npos) {
    throw Error(
        "a camera's login does not belong in its address, where any user of the machine can read it; set "
        "VELOURS_RTSP_USER and VELOURS_RTSP_PASSWORD");
  }
  const std::size_t mark = place.find('#');
  const std::string_view address = place.substr(0, mark);
  const std::string_view host = address.substr(0, address.find_first_of("/?"));
  if (host.empty()) throw Error("an rtsp:// address needs a host");
  const std::string camera =
      mark == std::string_view::npos ? with_only(host, ".-") : std::string(place.substr(mark + 1));
  constexpr std::size_t longest = 100;
  if (camera.empty() || camera.size() > longest || camera != with_only(camera, ".-") ||
      !absl::ascii_isalnum(static_cast<unsigned char>(camera.front())))
    throw Error("name the camera after a # at the end of its address, with letters, digits, - and _, as in #left");
  const std::string user = login_part("VELOURS_RTSP_USER", camera);
  const std::string login = user.empty() ? "" : user + ":" + login_part("VELOURS_RTSP_PASSWORD", camera) + "@";
  return {camera, fmt::format("{}{}{}", scheme, login, address)};
}

Recorder::Recorder(StreamAddress address, std::filesystem::path folder, std::chrono::milliseconds every)
    : address_(std::move(address)), folder_(std::move(folder)), every_(every), thread_([this] { run(); }) {}

Recorder::~Recorder() {
  stop_ = true;
  thread_.join();
}

Recorder::News Recorder::take_news(bool is_behind) {
  is_behind_ = is_behind;
  const std::scoped_lock lock(mutex_);
  return std::exchange(news_, {});
}

void Recorder::run() {
  while (!stop_) {
    std::string reason;
    try {
      reason = record();
    } catch (const std::exception& error) {
      reason = error.what();
    }
    if (!stop_ && std::exchange(trouble_, reason) != reason) {
      const std::scoped_lock lock(mutex_);
      news_.troubles.push_back(reason);
    }
    // Cameras lock a user out after a few wrong passwords in a row.
    const absl::Time until = absl::Now() + absl::Seconds(reason == reason_for(Status::refused_login) ? 60 : 1);
    while (!stop_ && absl::Now() < until) absl::SleepFor(absl::Milliseconds(50));
  }
}

std::string Recorder::record() {
  const std::unique_ptr<video::Stream> stream = new_stream();
  Status status = stream->open(address_.url.c_str(), stop_);
  std::int64_t latest_interval = 0;
  while (status == Status::ok && (status = stream->next()) == Status::ok && !stop_) {
    const Time now{std::chrono::milliseconds(absl::ToUnixMillis(absl::Now()))};
    const std::int64_t interval = now.time_since_epoch() / every_;
    if (std::exchange(latest_interval, interval) == interval || is_behind_) continue;
    const std::optional<Frame> frame = stream->frame();
    if (!frame) return reason_for(Status::undecodable);
    save(*frame, now);
  }
  return reason_for(status);
}

void Recorder::save(const Frame& frame, Time time) {
  constexpr int quality = 92;
  const std::string day = absl::FormatTime("%F", absl::FromChrono(time), absl::UTCTimeZone());
  const std::string file = StreamFrame{camera(), time}.file_name();
  OutputFolder(folder_ / camera() / day).write(file, photo::encode_jpeg(to_rgb(frame), quality));
  const std::string name = fmt::format("{}/{}/{}", camera(), day, file);
  const std::scoped_lock lock(mutex_);
  news_.frames.push_back({folder_ / name, name});
  news_.is_back |= !std::exchange(trouble_, {}).empty();
}

}  // namespace velours::sources
