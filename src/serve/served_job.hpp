#pragma once

#include <atomic>

#include "serve/cache.hpp"
#include "serve/http.hpp"
#include "velours/line.hpp"

namespace velours::serve {

/// Answers the requests about one job, as docs/http-api.md lists them. Any thread may ask.
class ServedJob {
 public:
  explicit ServedJob(const std::filesystem::path& folder) : folder_(folder), updater_(folder) {}

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  /// Throws Refusal, or Error for what the job does not have or allow.
  Reply answer(const Request& request);
  /// Brings a review that was made or looked at here into a finished batch's figures. For one thread.
  void update_summaries();

 private:
  Reply read(const Request& request);
  Reply review(const Request& request);
  std::string change(const std::string& path, const Json& body);

  std::filesystem::path folder_;
  Cache answers_{64, std::chrono::seconds(1)};
  Cache pictures_{32, std::chrono::minutes(1)};
  SummaryUpdater updater_;
  std::atomic<bool> wants_update_ = false;
  std::mutex mutex_;
  std::string update_error_;  // under that mutex
};

}  // namespace velours::serve
