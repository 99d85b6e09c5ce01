#pragma once

#include "base/backoff.hpp"
#include "jobs/runner.hpp"

namespace velours::job {

/// One pass over a list of photos, up to their summaries.
class Batch {
 public:
  Batch(Runner& runner, std::vector<Listed> listed)
      : photos(std::move(listed)), runner_(runner), work_(runner.session()) {}

  /// With `elsewhere`, that is called to settle every photo, and none is worked on here.
  JobStatus complete(const std::function<void()>& elsewhere = {});
  /// Stores what came of some of `photos` elsewhere.
  void settle(std::span<Listed* const> settled, std::span<const StoredResult> stored_results, const Usage& usage);

  std::vector<Listed> photos;

 private:
  JobStatus run_to_the_end(const std::function<void()>& elsewhere);
  bool get_through();
  bool work_through();
  void report_progress() const;

  Runner& runner_;
  PhotoWork work_;
  Progress progress_;
  Results summaries_;
  std::size_t stored_ = 0;
  std::optional<std::size_t> stored_at_shortage_;
  Backoff with_prefetch_;
};

}  // namespace velours::job
