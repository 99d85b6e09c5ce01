#pragma once

#include "core/patience.hpp"
#include "job/run.hpp"

namespace velours::job {

/// One pass over a list of photos, up to their summaries.
class Batch {
 public:
  Batch(Run& run, std::vector<Listed> listed) : photos(std::move(listed)), run_(run), work_(run.session()) {}

  /// With `elsewhere`, that is called to settle every photo, and none is worked on here.
  JobStatus complete(const std::function<void()>& elsewhere = {});
  /// Stores what came of some of `photos` elsewhere.
  void settle(std::span<Listed* const> settled, std::span<const Outcome> outcomes, const Usage& usage);

  std::vector<Listed> photos;

 private:
  JobStatus run_to_the_end(const std::function<void()>& elsewhere);
  bool get_through();
  bool work_through();
  void report_progress() const;

  Run& run_;
  PhotoWork work_;
  Progress progress_;
  Results summaries_;
  std::size_t stored_ = 0;
  std::optional<std::size_t> stored_at_shortage_;
  Patience with_prefetch_;
};

}  // namespace velours::job
