#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <thread>
#include <vector>

#include "velours/find_photos.hpp"

namespace velours::sources {

struct StreamAddress {
  static bool is_one(std::string_view place);
  /// From rtsp://HOST/PATH#NAME, with the login that the environment has for it. Throws Error, which repeats nothing of
  /// the address but the name.
  static StreamAddress parse(std::string_view place);

  std::string camera;
  std::string url;  ///< For the request alone.
};

/// Writes a camera's frames as JPEG files, on a thread of its own, and connects again whenever the stream drops.
class Recorder {
 public:
  struct News {
    std::vector<PhotoFile> frames;
    std::vector<std::string> troubles;  ///< Sentences, each given once until the stream is back.
    bool is_back = false;
  };

  /// The frames go into `folder`, a canonical path, as CAMERA/DAY/FILE. That is also their name.
  Recorder(StreamAddress address, std::filesystem::path folder, std::chrono::milliseconds every);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  [[nodiscard]] const std::string& camera() const { return address_.camera; }
  /// Since the last call. While `is_behind`, frames are dropped so that a slow job does not fill the disk.
  News take_news(bool is_behind);

 private:
  void run();
  /// Gives the reason for which it ended.
  std::string record();
  void save(const Frame& frame, Time time);

  const StreamAddress address_;
  const std::filesystem::path folder_;
  const std::chrono::milliseconds every_;
  std::atomic<bool> stop_ = false;
  std::atomic<bool> is_behind_ = false;
  std::string trouble_;  // the thread's own
  std::mutex mutex_;
  News news_;
  std::thread thread_;
};

}  // namespace velours::sources
