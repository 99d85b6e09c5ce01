#pragma once

#include "jobs/prefetch.hpp"

namespace velours::job {

/// Puts fetched photos through a session.
class PhotoWork {
 public:
  explicit PhotoWork(Session& session) : session_(session) {}

  /// A photo's own fault is its result. The machine's is thrown.
  StoredResult run(const Prefetcher::Fetch& fetch, std::span<const Photo> upcoming);

 private:
  Session& session_;
  std::int64_t usual_decoding_bytes_ = 100'000'000;
};

}  // namespace velours::job
