#pragma once

#include <list>

#include "base/names.hpp"
#include "io/sources/recorder.hpp"
#include "jobs/watch/inbox.hpp"

namespace velours::watch {

/// A watch's RTSP cameras.
class Streams {
 public:
  /// In the job's folder.
  static constexpr const char* folder_name = "frames";

  /// Takes the streams out of `places`. Throws Error if an address is wrong, or the build has no FFmpeg.
  explicit Streams(std::vector<std::filesystem::path>& places);

  [[nodiscard]] Names cameras() const;
  void start(const std::filesystem::path& folder, double every_seconds);
  void stop() { recorders_.clear(); }
  /// Hands the new frames to the inbox, and logs what has befallen the streams. False without frames.
  bool collect(Inbox& inbox, job::Runner& runner);

 private:
  std::vector<sources::StreamAddress> addresses_;
  std::list<sources::Recorder> recorders_;
  bool was_behind_ = false;
};

}  // namespace velours::watch
