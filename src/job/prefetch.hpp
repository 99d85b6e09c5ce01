#pragma once

#include <deque>
#include <future>

#include "job/record.hpp"

namespace velours::job {

/// Reads and decodes photos on other threads, as far ahead of their turn as memory allows. A photo that fails there is
/// tried again by whoever asks for its pixels.
class Prefetcher {
 public:
  struct Fetched {
    Version version;
    std::int64_t decoding_bytes = 0;
    bool decoded = false;
  };

  struct Fetch {
    Photo photo;
    std::shared_ptr<const Fetched> fetched;  ///< Filled in with the pixels.
  };

  Prefetcher(std::span<const Listed> photos, const Session& session)
      : waiting_(photos), session_(session), budget_(session.host_budget_bytes()) {}

  /// The next photo that is not done. If `ahead`, it starts on those after it.
  Fetch take(bool ahead);
  /// Those that it has started on, if the session has a use for them.
  [[nodiscard]] std::vector<Photo> upcoming() const;
  [[nodiscard]] std::size_t depth() const { return started_.size(); }

 private:
  struct Started {
    Fetch fetch;
    std::future<void> decoding;
  };

  [[nodiscard]] bool is_on_gpu() const { return session_.device() != "cpu"; }
  std::optional<Fetch> next_waiting();

  std::span<const Listed> waiting_;
  const Session& session_;
  std::optional<std::int64_t> budget_;
  std::deque<Started> started_;
};

}  // namespace velours::job
