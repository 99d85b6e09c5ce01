#pragma once

#include <deque>
#include <future>

#include "job/record.hpp"

namespace velours::job {

/// Reads and decodes photos on other threads, ahead of their turn. A photo that fails there is tried again by whoever
/// asks for its pixels.
class Prefetcher {
 public:
  struct Fetch {
    Photo photo;
    std::shared_ptr<const Version> version;  ///< Filled in with the pixels.
  };

  explicit Prefetcher(std::span<const Listed> photos) : waiting_(photos) {}

  /// The next photo that is not done. It starts on `depth` more.
  Fetch take(std::size_t depth);
  /// Those that it has started on.
  [[nodiscard]] std::vector<Photo> upcoming() const;

 private:
  struct Started {
    Fetch fetch;
    std::future<void> decoding;
  };

  std::span<const Listed> waiting_;
  std::deque<Started> started_;
};

}  // namespace velours::job
