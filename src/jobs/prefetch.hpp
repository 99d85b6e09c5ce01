#pragma once

#include <deque>
#include <future>

#include "jobs/reader.hpp"
#include "jobs/record.hpp"

namespace velours::job {

/// Reads and decodes photos on other threads, as far ahead of their turn as memory allows. A photo that fails there is
/// tried again by whoever asks for its pixels.
class Prefetcher {
 public:
  struct Fetch {
    Photo photo;
    std::shared_ptr<const PhotoReader::Fetched> fetched;
  };

  Prefetcher(std::span<const Listed> photos, const Session& session, PhotoReader reader)
      : waiting_(photos), session_(session), reader_(std::move(reader)) {}

  /// The next photo that is to do. If `ahead`, it starts on those after it.
  Fetch take(bool ahead);
  /// Those that it has started on.
  [[nodiscard]] std::vector<Photo> upcoming() const;
  /// The most photos that it has been ahead.
  [[nodiscard]] std::size_t depth() const { return depth_; }

 private:
  struct Started {
    Fetch fetch;
    std::shared_future<void> decoding;
  };

  [[nodiscard]] bool is_on_gpu() const { return session_.device() != "cpu"; }
  std::optional<Fetch> next_waiting();
  void start(const Fetch& fetch);
  void start_up_to(std::size_t depth, std::int64_t bytes_each);

  std::span<const Listed> waiting_;
  const Session& session_;
  PhotoReader reader_;
  std::deque<Started> started_;
  std::size_t depth_ = 0;
};

}  // namespace velours::job
